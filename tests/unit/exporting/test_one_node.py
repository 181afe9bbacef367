"""What `export` makes of one node, and what `apply` makes of that."""

import base64

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core import references
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.registry import ClientPair

from tests.unit.exporting.nodes import (
    BY_HAND,
    CLIENT_CERT,
    CLIENT_KEY,
    PASSWORD,
    auths,
    containerd,
    docker,
    login_table,
    plain_http,
    speaking,
)
from tests.unit.exporting.support import apply, exported, look_at
from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of
from tests.unit.planning.kubelets import kubelet
from tests.unit.planning.routes import CA
from tests.unit.planning.runtimes import CERTS, CONFIG, CRI, NODES, USES_HOSTS
from tests.unit.planning.test_microk8s import ARGS, GENERATED, TEMPLATE, rendered
from tests.unit.planning.test_rancher import REGISTRIES
from tests.unit.proxy import support as proxies

ALICE = {"username": "alice", "password": PASSWORD}
BASIC = "Basic " + base64.b64encode(f"alice:{PASSWORD}".encode()).decode()
ENTRIES = [
    {"name": "basic.test", "username": "alice", "password": PASSWORD},
    {
        "name": "docker.io",
        "mirrors": [{"url": "https://second.test"}, {"url": "http://plain.test:5001"}],
    },
    {"name": "lax.test", "transport": "unverified"},
    {"name": "plain.test:5000", "transport": "http"},
    {
        "name": "private.test",
        "ca": CA,
        "client_cert": CLIENT_CERT,
        "client_key": ClientPair.in_text(CLIENT_CERT + CLIENT_KEY).key,
    },
]


def assert_unchanged(node, variables):
    files = dict(node.files)
    result = apply(node, variables | {"exclusive": True}, prove=False)
    assert result["status"] in ("ok", "skipped"), result
    assert node.files == files


@pytest.mark.parametrize("kind", BY_HAND)
def test_every_runtimes_way_gives_the_same_entries_which_change_nothing(kind):
    node = BY_HAND[kind]()
    own, portable, left_out = exported(node)

    assert (own["registries"], portable, left_out) == (ENTRIES, own, "")
    assert_unchanged(node, own)


@pytest.mark.parametrize("kind", NODES)
def test_a_new_node_of_any_runtime_then_exports_the_same(kind):
    node = speaking(NODES[kind]())
    if kind == "docker":
        node.daemons = BY_HAND["docker"]().daemons  # as it runs after the reload
    assert apply(node, {"registries": ENTRIES, "exclusive": True}, prove=False)["changed"]
    if kind == "microk8s":
        node.files[GENERATED] = rendered(node.text(TEMPLATE)).encode()  # as its restart does

    entries = exported(node)[0]["registries"]
    assert [each for each in entries if each["name"] != "plain.test:5001"] == ENTRIES


def test_the_default_directory_is_the_entry_for_every_other_registry():
    default = {f"{CERTS}/_default/hosts.toml": 'server = "https://cache.test"\n[host]\n'}
    node = containerd(default | plain_http("plain.test"))
    own, _portable, _left_out = exported(node)

    assert own["registries"] == [
        {"name": "*", "mirrors": [{"url": "https://cache.test"}], "fallback": False},
        {"name": "plain.test", "transport": "http", "mirrors": []},
    ]
    assert_unchanged(node, own)


def hosts_file(text, name="a.test"):
    return lambda: containerd({f"{CERTS}/{name}/hosts.toml": text})


def with_header(name, host, key=f'Authorization = "{BASIC}"'):
    return {f"{CERTS}/{name}/hosts.toml": f'[host."https://{host}".header]\n{key}\n'}


def tables(text, version="1.6.20"):
    config = f"version = 2\n[{CRI}.registry]\n{text}\n"
    return lambda: FakeNode(daemon("containerd", version), files={CONFIG: config})


def registries_conf(text):
    return lambda: NODES["crio"]({"/etc/containers/registries.conf": text})


LEFT_OUT = {
    "HTTP headers, which a.test": hosts_file('[host."https://a.test".header]\nX-Key = "Zebra7"\n'),
    "a login by token in a header, which a.test": lambda: containerd(
        with_header("a.test", "a.test", 'Authorization = "Bearer Zebra7"')
    ),
    "a login by token in a header, which b.test": lambda: containerd(
        with_header("b.test", "m.test", 'Authorization = "Bearer Zebra7"')
    ),
    "a limit to digests": hosts_file('[host."https://m.test"]\ncapabilities = ["pull"]\n'),
    "lack `pull`": hosts_file('[host."https://m.test"]\ncapabilities = ["push"]\n'),
    "`dial_timeout`": hosts_file('[host."https://m.test"]\ndial_timeout = "1s"\n'),
    "a login or a query in its URL": hosts_file('[host."https://me:Zebra7@m.test"]\n'),
    "the path at which a.test": hosts_file('[host."https://a.test/v2/x"]\noverride_path = true\n'),
    "missing or unusable": hosts_file('[host."https://a.test"]\nca = "/gone.crt"\n'),
    "Not in force: a setting for a.test": hosts_file('[host."http://a.test"]\nskip_verify = "x"\n'),
    "for every other registry": hosts_file("skip_verify = true\n[host]\n", "_default"),
    "the way in which the node spells a.test": hosts_file('[host."http://a.test"]\n', "A.test"),
    "only after a.test itself": tables(
        'mirrors."a.test".endpoint = ["https://a.test", "https://m.test"]'
    ),
    "the URL of a mirror": tables('mirrors."a.test".endpoint = ["https://m.test/{{ 7 * 7 }}"]'),
    "a login under docker.io": lambda: containerd(config=login_table("docker.io")),
    "none of them is left": tables('configs."a.test".tls.insecure_skip_verify = false'),
    "a login by token": tables('configs."a.test".auth.identitytoken = "Zebra7"'),
    "headers for every registry": tables('headers.X-Key = ["Zebra7"]'),
    "Not in force": tables('configs."a.test".tls.insecure_skip_verify = true', "2.1.4"),
    "an insecure range": lambda: docker(**{"insecure-registries": ["10.0.0.0/8"]}),
    "a single project": lambda: docker({"/root/.docker/config.json": auths("a.test/team")}),
    "credential helpers": lambda: docker({"/root/.docker/config.json": '{"credsStore": "pass"}'}),
    "has not read": lambda: NODES["docker"](
        {"/etc/docker/daemon.json": '{"insecure-registries": ["a.test"]}'}
    ),
    "`blocked`": registries_conf('[[registry]]\nlocation = "a.test"\nblocked = true\n'),
    "for a wildcard": registries_conf('[[registry]]\nprefix = "*.a.test"\ninsecure = true\n'),
    "`unqualified-search-registries`": registries_conf(
        'unqualified-search-registries = ["a.test"]'
    ),
    "`rewrite` rules": lambda: NODES["k3s"](
        {REGISTRIES: "mirrors: {a.test: {endpoint: ['https://m.test'], rewrite: {'^x': y}}}"}
    ),
}


@pytest.mark.parametrize("words", LEFT_OUT)
def test_what_cannot_be_exported_is_listed_and_survives_an_exclusive_apply(words):
    node = LEFT_OUT[words]()
    own, portable, left_out = exported(node)

    assert words in left_out
    assert "Zebra7" not in f"{own} {portable} {left_out}"
    assert "With `exclusive`" not in left_out
    assert_unchanged(node, own)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("skip_verify = true\n[host]\n", {"transport": "unverified"}),
        (
            'server = "https://m.test"\n[host."https://m.test"]\n',
            {"mirrors": [{"url": "https://m.test"}], "fallback": False},
        ),
    ],
)
def test_usual_ways_to_write_a_hosts_file_need_no_edit(text, keys):
    own, _portable, left_out = exported(hosts_file(text)())
    assert (own, left_out) == ({"registries": [{"name": "a.test", **keys}]}, "")


def test_two_runtimes_on_one_node_keep_their_own_entries_and_secrets():
    logins = {"/root/.docker/config.json": auths("basic.test", password="another")}
    node = containerd(logins, login_table())
    node.daemons += docker().daemons
    node.files |= {path: text for path, text in docker().files.items() if "systemd" in path}
    state, result = look_at(node, runtime="all")

    entries = state.own["registries"]
    assert sorted(entry["runtimes"] for entry in entries) == [["containerd"], ["docker"]]
    assert len({entry["password"].purpose for entry in entries}) == 2
    assert result.findings == []


def test_a_setting_that_the_daemon_ignores_is_not_exported():
    _own, portable, _left_out = exported(LEFT_OUT["has not read"]())
    assert portable == {"registries": [{"name": "a.test", "state": "unmanaged"}]}


def test_a_form_that_would_edit_the_node_is_kept_for_new_nodes_only():
    files = with_header("a.test", "a.test") | {
        f"{CERTS}/b.test/hosts.toml": '[host."https://a.test"]\n'  # it asks with no login
    }
    own, portable, left_out = exported(containerd(files))

    assert own["registries"][0] == {"name": "a.test", "state": "unmanaged"}
    assert portable["registries"][0] == {"name": "a.test", **ALICE}
    assert "leave out a.test" in left_out


@pytest.mark.parametrize("key", [f'Authorization = "{BASIC}"', f'authorization = ["{BASIC}"]'])
def test_a_login_in_a_header_is_exported_and_changes_nothing(key):
    node = containerd(with_header("a.test", "a.test", key) | with_header("b.test", "m.test", key))
    own, portable, left_out = exported(node)

    assert own["registries"] == [
        {"name": "a.test", **ALICE},
        {"name": "b.test", "mirrors": [{"url": "https://m.test", **ALICE}]},
    ]
    assert (portable, left_out) == (own, "")
    assert_unchanged(node, own)
    own["registries"][0]["password"] = own["registries"][1]["mirrors"][0]["password"] = UNFILLED
    assert_unchanged(node, own)


def test_a_wanted_login_that_a_header_has_is_still_judged():
    node = containerd(with_header("a.test", "a.test"))
    node.probe = lambda spec: "unauthorized" if "password" in spec else None
    result = apply(node, {"registries": [{"name": "a.test", **ALICE}]}, check_mode=True)

    assert error_of(result).startswith("unauthorized")


def test_a_login_is_stored_once_a_new_route_lacks_its_header():
    node = containerd(with_header("b.test", "m.test"))
    mirrors = [{"url": "https://m.test/v2/other", **ALICE}]
    apply(node, {"registries": [{"name": "b.test", "mirrors": mirrors}]}, prove=False)

    assert exported(node)[0]["registries"][0]["mirrors"] == mirrors


@pytest.mark.parametrize(
    "text",
    [
        '[host."https://me:Zebra7@m.test"]\n',
        '[host."https://m.test?token=Zebra7"]\n[host."https://n.test"]\n',
        'server = "https://n.test"\n[host."https://m.test"]\ncapabilities = ["pull"]\n',
        '[host."https://a.test"]\n[host."https://m.test"]\n',
    ],
)
def test_mirrors_are_exported_whole_or_not_at_all(text):
    default = {f"{CERTS}/_default/hosts.toml": '[host."https://cache.test"]\n'}
    node = containerd(default | {f"{CERTS}/a.test/hosts.toml": text})
    own, portable, left_out = exported(node)

    assert portable["registries"][1] == {"name": "a.test", "state": "unmanaged"}
    assert "No `mirrors` or `fallback` are exported for a.test" in left_out
    assert_unchanged(node, own)


@pytest.mark.parametrize("code", ["unreachable", "certificate-dates", "untrusted-ca"])
def test_a_registry_that_a_new_node_will_refuse_is_named(code):
    mirrored = {f"{CERTS}/bad.test:2/hosts.toml": '[host."https://m.test"]\n'}
    node = containerd(plain_http("bad.test", "good.test") | mirrored, login_table("good.test"))
    node.probe = lambda spec: code if "bad.test" in spec["url"] else "unauthorized"
    [warning] = exported(node)[2].splitlines()

    assert "the entry for bad.test will refuse the whole run" in warning
    assert PASSWORD not in str(node.probed)


def test_a_kubelet_login_that_would_reach_a_mirror_is_named():
    files = {
        f"{CERTS}/_default/hosts.toml": '[host."https://cache.test"]\n',
        "/var/lib/kubelet/config.json": auths("a.test"),
    }
    daemons = daemon("containerd", "1.7.24"), kubelet("1.34.0")
    left_out = exported(FakeNode(*daemons, files=files | {CONFIG: USES_HOSTS}))[2]

    assert "the entry for a.test will refuse the whole run" in left_out
    assert "to its mirrors cache.test" in left_out


def test_an_insecure_registry_that_does_not_answer_is_not_given_plain_http():
    node = docker(**{"insecure-registries": ["plain.test:5000"]})
    node.probe = lambda spec: "unreachable"
    own, _portable, left_out = exported(node)

    assert own["registries"] == [{"name": "plain.test:5000", "transport": "unverified"}]
    assert "not known which it speaks" in left_out


def test_what_microk8s_comes_with_is_neither_exported_nor_drift():
    shipped = {
        f"{ARGS}/certs.d/docker.io/hosts.toml": (
            'server = "https://docker.io"\n[host."https://registry-1.docker.io"]\n'
        ),
        f"{ARGS}/certs.d/localhost:32000/hosts.toml": 'server = "http://localhost:32000"\n[host."http://localhost:32000"]\n',
        f"{ARGS}/certs.d/a.test/hosts.toml": '[host."http://a.test"]\n',
    }
    node = NODES["microk8s"](shipped)
    own, _portable, _left_out = exported(node)

    assert own["registries"] == [{"name": "a.test", "transport": "http"}]
    assert_unchanged(node, own)


def test_only_a_pause_image_that_someone_chose_is_exported():
    chosen = containerd(config=f'[{CRI}]\nsandbox_image = "registry.k8s.io/pause:3.10"\n')

    assert exported(containerd())[0] == {}
    assert exported(chosen)[0] == {"pause_image": "registry.k8s.io/pause:3.10"}


def test_a_daemon_that_is_down_has_nothing_in_force():
    state, result = look_at(FakeNode(daemon("containerd", "1.7.24", state="inactive")))
    assert (state, codes(result.as_dict())) == (None, ["service-stopped"])


def behind_proxy():
    url = f"http://me:{PASSWORD}@proxy.test:3128"
    return proxies.running_with(HTTPS_PROXY=url, NO_PROXY="node,.corp.test,http://x.test")


def test_the_proxy_is_exported_so_that_no_proxy_is_not_completed():
    node = behind_proxy()
    own, _portable, left_out = exported(node)

    assert own["runtime_proxy"] == {
        "https": f"http://me:{PASSWORD}@proxy.test:3128",
        "no_proxy": [".corp.test"],
        "only_if_different": True,
    }
    assert "http://x.test" in left_out
    assert_unchanged(node, own)
    own["runtime_proxy"]["no_proxy"].append(".new.test")
    assert apply(node, own, prove=False)["changed"]


UNFILLED = references.mark("vault_it")
WITH_UNFILLED = {
    "password": {"registries": [ENTRIES[0] | {"password": UNFILLED}]},
    "key": {"registries": [ENTRIES[4] | {"client_key": UNFILLED}]},
    "proxy": {
        "runtime_proxy": {"https": f"http://{UNFILLED}@proxy.test:3128", "only_if_different": True}
    },
}


@pytest.mark.parametrize("secret", WITH_UNFILLED)
def test_an_unfilled_secret_is_the_nodes_own_and_refuses_a_node_that_has_none(secret):
    node = behind_proxy() if secret == "proxy" else BY_HAND["hosts"]()
    kept = apply(node, WITH_UNFILLED[secret])
    assert (kept["status"], "unfilled-secret" in codes(kept)) == ("ok", True)

    new = containerd(config=login_table(user="bob"))
    refused = apply(new, WITH_UNFILLED[secret])
    assert error_of(refused).startswith("unfilled-secret")
    assert "vault_it is not filled in" in error_of(refused)
    assert new.work is None
    assert "unfilled" not in str(node.probed + new.probed)
