"""What is planned for CRI-O."""

import base64
import json

import pytest
import tomllib
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.registry import Login

from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of
from tests.unit.planning.routes import (
    CA,
    NEW_CA,
    WithRuntime,
    applied,
    ask,
    file_faults,
    route,
    urls,
)

MAIN = "/etc/containers/registries.conf"
DROP_INS = f"{MAIN}.d"
ROOTS = "/root/.config/containers"
CONF = "/etc/crio/crio.conf"
OURS = f"{DROP_INS}/zz-nodemend-a.test.conf"
HTTP = {"name": "a.test", "transport": "http"}
HTTPS = {"name": "a.test", "transport": "https"}
ALICE = {"name": "a.test", "username": "alice", "password": "new"}
MIRRORED = """\
[[registry]]
location = "a.test"
blocked = true
[[registry.mirror]]
location = "m.test/a"
"""
WILDCARD = """\
[[registry]]
prefix = "*.test"
[[registry.mirror]]
location = "m.example.test"
"""
AUTH_FILES = """\
[crio.image]
global_auth_file = "/etc/crio/all.json"
pause_image_auth_file = "/etc/crio/pause.json"
"""


def crio(files=None, *flags, version="1.33.0", **state):
    return FakeNode(daemon("crio", version, *flags, **state), files=files)


def entries(node, path=OURS):
    return tomllib.loads(node.text(path))["registry"]


def auths(**logins):
    encoded = {
        f"{host}.test": {"auth": base64.b64encode(login.encode()).decode()}
        for host, login in logins.items()
    }
    return json.dumps({"auths": encoded})


def test_plain_http_takes_one_drop_in_and_a_reload():
    node = crio()
    result = applied(node, HTTP)
    assert entries(node) == [{"prefix": "a.test", "location": "a.test", "insecure": True}]
    assert (result["actions"], node.executions) == (["reload crio.service"], 2)
    assert codes(result) == ["one-switch", "crio-config"]
    assert "any port of that host" in result["findings"][1]["message"]
    assert applied(node, HTTPS)["actions"] == ["reload crio.service"]
    assert OURS not in node.files


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (MAIN, OURS),
        (f"{DROP_INS}/zzz.conf", f"{DROP_INS}/zzzz-nodemend-a.test.conf"),
        (f"{ROOTS}/registries.conf", f"{ROOTS}/registries.conf.d/zz-nodemend-a.test.conf"),
        (
            f"{ROOTS}/registries.conf.d/10.conf",
            f"{ROOTS}/registries.conf.d/zz-nodemend-a.test.conf",
        ),
    ],
)
def test_the_drop_in_wins_and_keeps_mirrors_and_a_block(theirs, ours):
    node = crio({theirs: MIRRORED})
    assert applied(node, HTTP)["files"] == [ours]
    [entry] = entries(node, ours)
    assert (entry["blocked"], entry["insecure"]) == (True, True)
    assert entry["mirror"] == [{"location": "m.test/a"}]


def test_the_drop_in_moves_behind_a_file_that_came_later():
    node = crio()
    applied(node, HTTP)
    node.files[f"{DROP_INS}/zz-site.conf"] = MIRRORED.encode()
    assert applied(node, HTTP)["files"] == [OURS, f"{DROP_INS}/zzz-nodemend-a.test.conf"]


def test_a_main_file_in_the_old_format_is_overridden():
    old = '[registries.insecure]\nregistries = ["a.test"]\n'
    node = crio({MAIN: old})
    assert applied(node, HTTP)["files"] == []
    assert applied(node, {"name": "a.test", "state": "absent"})["files"] == [OURS]
    assert route(node, "a.test")[0].transport == "https"


def test_a_transport_reaches_the_entries_for_parts_of_the_registry():
    node = crio(
        {MAIN: MIRRORED.replace('"a.test"', '"a.test/team"').replace("blocked = true\n", "")}
    )
    applied(node, HTTP)
    written = [(entry["prefix"], entry["insecure"], "mirror" in entry) for entry in entries(node)]
    assert written == [("a.test", True, False), ("a.test/team", True, True)]


def test_a_new_entry_starts_from_the_wildcard_that_it_hides():
    node = crio({MAIN: WILDCARD})
    applied(node, HTTP)
    assert urls(node, "a.test") == ["https://m.example.test/v2", "https://a.test/v2"]


def test_a_known_port_of_the_same_host_stays_verified():
    node = crio({"/etc/containers/certs.d/a.test:8443/ca.crt": CA})
    applied(node, HTTP)
    assert route(node, "a.test:8443")[0].transport == "https"


def test_without_a_fallback_the_last_mirror_is_the_location():
    node = crio()
    applied(
        node,
        {
            "name": "a.test",
            "mirrors": ["https://m.test/v2/hub", "http://n.test"],
            "fallback": False,
        },
    )
    mirrors = [{"location": "m.test/hub"}]
    assert entries(node) == [
        {"prefix": "a.test", "location": "n.test", "insecure": True, "mirror": mirrors}
    ]
    applied(node, {"name": "a.test", "fallback": True})
    transports = [endpoint.transport for endpoint in route(node, "a.test")]
    assert transports == ["https", "unverified or http", "https"]


@pytest.mark.parametrize(
    ("files", "entry", "words"),
    [
        (
            {},
            {"name": "*", "mirrors": ["m.test"]},
            'unsupported crio 1.33.0 cannot give "*" a mirror',
        ),
        (
            {},
            {"name": "[2001:db8::1]:5000", "transport": "http"},
            "cannot pull from the IPv6 address",
        ),
        (
            {},
            {"name": "a.test", "mirrors": ["https://m.test/api/docker/v2"]},
            "cannot use the path",
        ),
        ({}, {"name": "a.test", "mirrors": ["https://mirror"]}, "from a Docker Hub account"),
        (
            {MAIN: '[[registry]]\nlocation = "a.test"\nblocked = true\n'},
            HTTP,
            f"and stays so. {MAIN}",
        ),
        ({MAIN: MIRRORED}, {"name": "a.test", "fallback": True}, "blocked-registry"),
        (
            {MAIN: '[[registry]]\nprefix = "a.test"\nlocation = "m.test"\n'},
            HTTP,
            "would have no effect",
        ),
        (
            {MAIN: "[registries.search]\nregistries = []\n" + MIRRORED},
            HTTP,
            "cannot stand beside newer keys",
        ),
        (
            {f"{DROP_INS}/a.conf": "\n[registries.block]\nregistries = []\n"},
            HTTP,
            "a.conf, from line 2",
        ),
        ({MAIN: '[[registry]]\nlocation = "http://b.test"\n'}, HTTP, "starts with a scheme"),
        ({MAIN: '[registry]\nlocation = "b.test"\n'}, HTTP, "written [[registry]]"),
        (
            {MAIN: '[[registry]]\nlocation = "b.test"\ninsecure = "true"\n'},
            HTTP,
            "`insecure` has a value of the wrong",
        ),
        ({MAIN: MIRRORED + '[[registry]]\nlocation = "a.test"\n'}, HTTP, "disagree"),
        ({f"{CONF}.d/old/x.bak": "[crio\n"}, HTTP, "x.bak, line 1"),
        ({OURS: 'short-name-mode = "enforcing"\n'}, HTTP, "someone has added other settings"),
    ],
)
def test_refusals(files, entry, words):
    node = crio(files)
    assert words in error_of(node.registries(entry))
    assert node.work is None


def test_a_release_without_drop_ins_is_refused():
    assert "Upgrade it to 1.18" in error_of(crio(version="1.17.5").registries(HTTP))


@pytest.mark.parametrize(
    "root", [f"{ROOTS}/certs.d", "/etc/containers/certs.d", "/etc/docker/certs.d"]
)
def test_a_ca_goes_into_the_directory_that_is_read(root):
    node = crio({f"{root}/a.test/old.crt": CA})
    result = applied(node, {"name": "a.test", "ca": NEW_CA})
    assert (result["files"], result["actions"]) == ([f"{root}/a.test/old.crt"], [])


def test_removing_a_ca_does_not_uncover_another():
    node = crio(
        {"/etc/containers/certs.d/a.test/ca.crt": NEW_CA, "/etc/docker/certs.d/a.test/ca.crt": CA}
    )
    applied(node, {"name": "a.test", "remove": ["ca"]})
    assert route(node, "a.test")[0].ca == ""


def test_a_login_needs_no_activation_and_hides_no_other():
    node = crio(
        {
            "/root/.docker/config.json": auths(b="bob:b"),
            "/run/containers/0/auth.json": auths(a="alice:old"),
        }
    )
    result = applied(node, ALICE)
    assert result["files"] == ["/run/containers/0/auth.json", f"{ROOTS}/auth.json"]
    assert result["actions"] == []
    assert route(node, "a.test")[0].login == Login("alice", "new")
    assert route(node, "b.test")[0].login == Login("bob", "b")
    assert node.secret_files == set(result["files"])


def test_the_pause_image_has_logins_of_its_own_that_rotate_too():
    node = crio({CONF: AUTH_FILES, "/etc/crio/pause.json": "{}"})
    assert applied(node, ALICE)["files"] == ["/etc/crio/all.json"]

    def pause_login():
        endpoints = ask(node, lambda runtime: runtime.sandbox_route(runtime.plan.before, "a.test"))
        return endpoints[0].login

    assert pause_login() is None
    node.run(
        WithRuntime(lambda runtime: runtime.store_sandbox_login("a.test", Login("alice", "new")))
    )
    applied(node, {"name": "a.test", "password": "newer"})
    assert pause_login() == route(node, "a.test")[0].login == Login("alice", "newer")


def set_pause(node):
    return node.run(WithRuntime(lambda runtime: runtime.set_sandbox_image("a.test/pause:3.10")))


@pytest.mark.parametrize(
    ("files", "flags", "edited", "action"),
    [
        ({}, [], f"{CONF}.d/zz-nodemend.conf", "reload"),
        (
            dict.fromkeys([CONF, f"{CONF}.d/9.bak"], '[crio.image]\npause_image = "x"\n'),
            [],
            f"{CONF}.d/9.bak",
            "reload",
        ),
        ({}, ["--pause-image=x"], "/etc/systemd/system/crio.service.d/zz-nodemend.conf", "restart"),
    ],
)
def test_the_pause_image_is_set_where_it_wins(files, flags, edited, action):
    node = crio(files, *flags)
    result = set_pause(node)
    assert (result["files"], result["actions"]) == ([edited], [f"{action} crio.service"])
    assert "a.test/pause:3.10" in node.text(edited)


def test_a_daemon_with_an_old_pause_image_is_reloaded_only_when_that_is_asked():
    node = crio(
        {CONF: '[crio.image]\npause_image = "a.test/pause:3.10"\n'},
        live={"config": {"sandboxImage": "x"}},
    )
    assert "earlier edit of pause_image" in error_of(node.registries(HTTP))
    assert set_pause(node)["actions"] == ["reload crio.service"]


def test_a_flag_that_a_reload_would_lose_calls_for_a_restart():
    assert applied(crio({}, "--pause-image=x"), HTTP)["actions"] == ["restart crio.service"]


@pytest.mark.parametrize(("version", "files"), [("1.33.0", []), ("1.35.0", [OURS])])
def test_the_old_insecure_key_counts_until_1_35(version, files):
    node = crio({CONF: '[crio.image]\ninsecure_registries = ["a.test"]\n'}, version=version)
    assert applied(node, HTTP)["files"] == files


def test_leaving_the_old_insecure_key_takes_a_restart():
    node = crio({CONF: '[crio.image]\ninsecure_registries = ["a.test", "b.test"]\n'})
    assert applied(node, HTTPS)["actions"] == ["restart crio.service"]
    assert node.text(CONF) == '[crio.image]\ninsecure_registries = ["b.test"]\n'


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({MAIN: "[[registry\n"}, "not valid TOML"),
        ({f"{CONF}.d/10.conf.bak": ""}, "looks like a backup"),
        ({CONF: '[crio.image]\ninsecure_registries = ["a.test"]\n'}, "ignores insecure_registries"),
        ({CONF: '[crio.image]\nglobal_auth_file = "/gone.json"\n'}, "/gone.json"),
        ({MAIN: MIRRORED, f"{ROOTS}/registries.conf": ""}, "root has a registries.conf of its own"),
        ({f"{DROP_INS}/a.toml": MIRRORED}, "end in .conf"),
        ({MAIN: '[[registry]]\nlocation = "a.test"\ninsecur = true\n'}, "insecur"),
        (
            {MAIN: MIRRORED, f"{DROP_INS}/a.conf": '[[registry]]\nlocation = "a.test"\n'},
            "drops some of its settings",
        ),
        (
            {"/etc/containers/certs.d/a.test/x": "", "/etc/docker/certs.d/a.test/ca.crt": CA},
            "hides /etc/docker",
        ),
        ({"/etc/containers/certs.d/a.test/ca.pem": CA}, "named *.crt"),
        ({"/etc/containers/certs.d/a.test/node.key": ""}, "a.test/node.*"),
    ],
)
def test_the_audit_finds_each_trap(files, words):
    [finding] = ask(crio(files, version="1.35.0"), file_faults)
    assert words in str(finding)


def test_the_audit_has_nothing_to_say_of_our_own_work():
    node = crio({MAIN: MIRRORED})
    applied(node, {**ALICE, "ca": CA, "mirrors": []}, prove=False)
    assert ask(node, file_faults) == []
