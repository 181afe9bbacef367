"""Any wanted list, on a node that any earlier list has shaped.

The test works out by itself which lists cannot be met. Every other list must succeed.
"""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.unit.planning.fake_node import FakeNode, codes, daemon
from tests.unit.planning.routes import CA, NEW_CA, PAIR, applied, ask

IPV6 = "[2001:db8::1]:5000"
NAMES = ["a.test", "a.test:5000", "b.test", "docker.io", IPV6]
MIRRORS = [
    "https://m.test",
    "http://n.test:5000",
    "https://m.test/v2/hub",
    "https://b.test/v2/cache",
]
LEGACY = """\
version = 2
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."c.test"]
endpoint = ["http://o.test"]
"""
CRIO = '[[registry]]\nlocation = "a.test"\n[[registry.mirror]]\nlocation = "o.test/a"\n'
NODES = {
    "containerd-1.4": ("containerd", "1.4.13", {}),
    "containerd-1.7-legacy": ("containerd", "1.7.24", {"/etc/containerd/config.toml": LEGACY}),
    "containerd-2.1": ("containerd", "2.1.9", {}),
    "docker": ("docker", "28.0.0", {}),
    "crio": ("crio", "1.33.0", {"/etc/containers/registries.conf.d/zz-site.conf": CRIO}),
}
FILES_ONLY = {"activate": False, "prove": False}

LOGINS = [
    {},
    {"username": "alice", "password": "first"},
    {"username": "bob", "password": 'se"cond'},
]
MIRROR_TLS = [{}, {"ca": CA}, {"ca": NEW_CA}, PAIR, {"transport": "unverified"}]
TLS = [*MIRROR_TLS, {"transport": "https"}, {"remove": ["ca"]}, {"transport": "http"}]
ROUTING = [{}, {}, {"fallback": True}, {"fallback": False}]


@st.composite
def mirrors_of(draw, name):
    urls = [url for url in MIRRORS if f"//{name}/" not in url]
    mirrors = []
    for url in draw(st.lists(st.sampled_from(urls), max_size=2, unique=True)):
        mirror = {"url": url}
        if url.startswith("https://m.test"):
            mirror.update(draw(st.sampled_from(MIRROR_TLS)))
        mirrors.append(mirror)
    return mirrors


@st.composite
def registry_entries(draw):
    name = draw(st.sampled_from([*NAMES, "*"]))
    if draw(st.sampled_from(["present", "present", "absent"])) == "absent":
        return {"name": name, "state": "absent"}
    entry = {"name": name, **draw(st.sampled_from(ROUTING))}
    if draw(st.booleans()):
        entry["mirrors"] = draw(mirrors_of(name))
    if name != "*":
        entry.update(draw(st.sampled_from(TLS)))
        entry.update(draw(st.sampled_from(LOGINS)))
    return entry


LISTS = st.lists(registry_entries(), min_size=1, max_size=3, unique_by=lambda entry: entry["name"])


def mirrors_in(entries):
    mirrors = []
    for entry in entries:
        mirrors += entry.get("mirrors", [])
    return mirrors


def is_bad_input(entries):
    """Return whether the list is wrong whatever the node."""
    for entry in entries:
        if entry.get("mirrors") == [] and entry.get("fallback") is False:
            return True
    # Only the mirrors on m.test have certificates, and a host has one CA.
    return len({mirror["ca"] for mirror in mirrors_in(entries) if "ca" in mirror}) > 1


def changes_access(entry):
    is_insecure = entry.get("transport") in ("http", "unverified")
    return is_insecure or "ca" in entry or "client_cert" in entry


def is_beyond_docker(entry):
    if entry.get("fallback") is False:
        return True
    if entry["name"] != "docker.io":
        return bool(entry.get("mirrors"))
    has_mirror_with_path = any("/v2/" in mirror["url"] for mirror in mirrors_in([entry]))
    return has_mirror_with_path or changes_access(entry)


def is_beyond_runtime(kind, entry):
    """Return whether the runtime has no setting for what the entry asks."""
    if entry.get("state") == "absent":
        return False
    if kind == "docker":
        return is_beyond_docker(entry)
    if kind == "containerd-1.4":
        return entry["name"] == IPV6 or entry.get("fallback") is False
    if kind == "crio" and entry["name"] == "*":
        return bool(entry.get("mirrors")) or entry.get("fallback") is False
    return kind == "crio" and entry["name"] == IPV6


def clashes_with_route(entry, route):
    """Return whether the entry leaves nowhere to pull from, or sets up a host that is not asked."""
    own_endpoints = [endpoint for endpoint in route if endpoint.serves(entry["name"])]
    if entry.get("fallback") is False:
        return "mirrors" not in entry and len(own_endpoints) == len(route)
    if "fallback" in entry or own_endpoints:
        return False
    return entry.get("mirrors") == [] or changes_access(entry)


def run_list(kind, node, entries):
    """Run a list, demand the outcome that is due, and return whether it was carried out."""
    if is_bad_input(entries):
        with pytest.raises(BadInput):
            node.registries(*entries, **FILES_ONLY)
        return False

    before = routes(node)
    files = dict(node.files)
    result = node.registries(*entries, **FILES_ONLY)
    must_refuse = any(is_beyond_runtime(kind, entry) for entry in entries)
    may_refuse = any(clashes_with_route(entry, before[entry["name"]]) for entry in entries)
    if result["status"] != "refused":
        assert result["status"] == "pending"
        assert not must_refuse
        return True

    assert must_refuse or may_refuse, result["findings"]
    # It is never refused because our own edit would disturb another registry.
    assert codes(result)[-1] in ("unsupported", "bad-input", "ignored-config"), result["findings"]
    assert node.files == files
    return False


def routes(node):
    names = [*NAMES, "*", "c.test", "unknown.test"]
    return ask(
        node, lambda runtime: {name: runtime.route(runtime.plan.before, name) for name in names}
    )


def without_scheme(url):
    return url.partition("://")[2]


def check_wanted_is_met(entry, route):
    own_endpoints = [endpoint for endpoint in route if endpoint.serves(entry["name"])]
    if "mirrors" in entry:
        urls = [endpoint.url for endpoint in route if endpoint not in own_endpoints]
        wanted = [without_scheme(mirror["url"]) for mirror in entry["mirrors"]]
        assert [without_scheme(url).removesuffix("/v2") for url in urls] == wanted
    if "fallback" in entry:
        assert bool(own_endpoints) == entry["fallback"]
    if not own_endpoints:
        return

    endpoint = own_endpoints[0]
    if "transport" in entry:
        assert entry["transport"] in endpoint.transport
        assert (endpoint.transport == "https") == (entry["transport"] == "https")
    if endpoint.transport == "https" and "ca" in entry:
        assert endpoint.ca == entry["ca"]
    if "password" in entry:
        assert endpoint.login.password == entry["password"]


def check_the_rest_is_left_alone(kind, wanted, before, after):
    named = {entry["name"] for entry in wanted}
    if "*" in named:
        return
    named_hosts = named | {mirror["url"].split("/")[2] for mirror in mirrors_in(wanted)}
    others = before.keys() - named_hosts
    if kind == "crio" and "a.test" in named:
        # CRI-O cannot keep a host's entry from those of its ports that no file names, and the
        # result says so.
        others.discard("a.test:5000")

    def comparable(route):
        # A named host's certificates and login follow it to wherever it is a mirror.
        return [endpoint.url if endpoint.host in named_hosts else endpoint for endpoint in route]

    for name in others:
        assert comparable(after[name]) == comparable(before[name])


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
    run_list(kind, node, earlier)
    before = routes(node)

    if not run_list(kind, node, wanted):
        return

    after = routes(node)
    assert applied(node, *wanted, **FILES_ONLY)["files"] == []
    check_the_rest_is_left_alone(kind, wanted, before, after)
    for entry in wanted:
        if entry["name"] != "*":
            check_wanted_is_met(entry, after[entry["name"]])
    for route in after.values():
        assert not any(endpoint.missing_files for endpoint in route)
