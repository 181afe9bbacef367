"""Any wanted list, on a node that any earlier list has shaped."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.unit.planning.fake_node import FakeNode, codes, daemon
from tests.unit.planning.routes import CA, NEW_CA, PAIR, ask

NAMES = ["a.test", "a.test:5000", "b.test", "docker.io", "[2001:db8::1]:5000"]
MIRRORS = [
    "https://m.test",
    "http://n.test:5000",
    "https://m.test/v2/hub",
    "https://b.test/v2/cache",
]
LEGACY = 'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry.mirrors."c.test"]\nendpoint = ["http://o.test"]\n'
CRIO = '[[registry]]\nlocation = "a.test"\n[[registry.mirror]]\nlocation = "o.test/a"\n'
NODES = {
    "containerd-1.4": ("containerd", "1.4.13", {}),
    "containerd-1.7-legacy": ("containerd", "1.7.24", {"/etc/containerd/config.toml": LEGACY}),
    "containerd-2.1": ("containerd", "2.1.9", {}),
    "docker": ("docker", "28.0.0", {}),
    "crio": ("crio", "1.33.0", {"/etc/containers/registries.conf.d/zz-site.conf": CRIO}),
}

LOGINS = [
    {},
    {"username": "alice", "password": "first"},
    {"username": "bob", "password": 'se"cond'},
]
TLS = [
    {},
    {"ca": CA},
    {"ca": NEW_CA},
    PAIR,
    {"transport": "unverified"},
    {"transport": "https"},
    {"remove": ["ca"]},
]
ROUTING = [{}, {}, {"fallback": True}, {"fallback": False}]


def merged(*choices):
    return st.tuples(*choices).map(
        lambda parts: {key: value for part in parts for key, value in part.items()}
    )


def mirror(url):
    return merged(
        st.just({"url": url}), st.sampled_from(TLS[:5] if url.startswith("https://m") else [{}])
    )


def entry(name):
    others = st.sampled_from([url for url in MIRRORS if f"//{name}/" not in url])
    mirrors = st.lists(others.flatmap(mirror), max_size=2, unique_by=lambda each: each["url"])
    parts = [st.just({}) | mirrors.map(lambda each: {"mirrors": each}), st.sampled_from(ROUTING)]
    if name != "*":
        parts += [st.sampled_from([*TLS, {"transport": "http"}]), st.sampled_from(LOGINS)]
    present = merged(st.just({"name": name}), *parts)
    return st.one_of(present, present, st.just({"name": name, "state": "absent"}))


LISTS = st.lists(
    st.sampled_from([*NAMES, "*"]).flatmap(entry),
    min_size=1,
    max_size=3,
    unique_by=lambda e: e["name"],
)


def accepted(node, entries):
    """A list may be refused for what it asks, but never because our own edit would disturb another registry."""
    files = dict(node.files)
    try:
        result = node.registries(*entries, activate=False, prove=False)
    except BadInput:
        return None
    if result["status"] == "refused":
        assert codes(result)[-1] in ("unsupported", "bad-input", "ignored-config"), result[
            "findings"
        ]
        assert node.files == files
        return None
    return result


def routes(node):
    names = [*NAMES, "c.test", "unknown.test"]
    return ask(
        node, lambda runtime: {name: runtime.route(runtime.plan.before, name) for name in names}
    )


def check_wanted_is_met(entry, route):
    own = [each for each in route if each.serves(entry["name"])]
    if "mirrors" in entry:
        wanted = [each["url"].partition("://")[2] for each in entry["mirrors"]]
        assert [
            each.url.partition("://")[2].removesuffix("/v2") for each in route if each not in own
        ] == wanted
    if "fallback" in entry:
        assert bool(own) == entry["fallback"]
    for endpoint in own[:1]:
        expected = entry.get("transport", "")
        assert expected in endpoint.transport
        assert endpoint.transport == "https" or expected != "https"
        if endpoint.transport == "https" and "ca" in entry:
            assert endpoint.ca == entry["ca"]
        if "password" in entry:
            assert endpoint.login.password == entry["password"]


@pytest.mark.parametrize("kind", NODES)
@settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(earlier=LISTS, wanted=LISTS)
def test_a_list_is_met_once_and_leaves_the_rest_alone(kind, earlier, wanted):
    runtime, version, files = NODES[kind]
    node = FakeNode(daemon(runtime, version), files=files)
    accepted(node, earlier)
    before = routes(node)

    if not accepted(node, wanted):
        return

    after = routes(node)
    assert accepted(node, wanted)["files"] == []
    named = {each["name"] for each in wanted}
    hosts = named | {each["url"].split("/")[2] for one in wanted for each in one.get("mirrors", ())}
    # CRI-O cannot keep a host's entry from those of its ports that no file names, and the result says so.
    spilt = {"a.test:5000"} if runtime == "crio" and "a.test" in named else set()
    for name in before.keys() - hosts - spilt if "*" not in named else ():
        # A named host's certificates and login follow it to wherever it is a mirror.
        assert [each.url if each.host in hosts else each for each in after[name]] == [
            each.url if each.host in hosts else each for each in before[name]
        ]
    for each in wanted:
        if each["name"] != "*":
            check_wanted_is_met(each, after[each["name"]])
    assert not any(endpoint.missing_files for route in after.values() for endpoint in route)
