"""The folder of an export, as Ansible reads it, and from one export to the next."""

import shutil
import time

import pytest
import yaml
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._export import documents, fleet
from ansible_collections.nodemend.k8s.plugins.plugin_utils._export.folder import Folder
from ansible_collections.nodemend.k8s.plugins.plugin_utils._export.record import Record

from tests.unit.exporting.nodes import (
    BY_HAND,
    CLIENT_KEY,
    PASSWORD,
    containerd,
    docker,
    login_table,
    plain_http,
)
from tests.unit.exporting.support import apply, as_ansible_reads, contents, export, look_at
from tests.unit.planning.fake_node import FakeNode, daemon
from tests.unit.planning.runtimes import CERTS, CRI

GROUP = "group_vars/all/nodemend.yml"
PAUSE = f'[{CRI}]\nsandbox_image = "a.test/pause:3.10"\n'


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "export"


def http_node(*hosts, config=""):
    return containerd(plain_http(*hosts), config)


def with_password(password):
    return containerd(config=login_table(password=password))


def names_of(variables):
    return sorted(entry["name"] for entry in variables.get("registries", ()))


def references_of(folder):
    hosts = Folder(str(folder)).record().hosts
    return {name: ", ".join(host.references.values()) for name, host in hosts.items()}


def test_a_mixed_fleet_has_one_list_one_file_for_each_certificate_and_no_secret(folder, tmp_path):
    nodes = {kind.replace(" ", ""): make() for kind, make in BY_HAND.items()}
    export(folder, nodes)
    files = contents(folder)

    assert [path for path in files if "_registries" in files[path] and "host_vars" in path] == []
    assert len([path for path in files if path.endswith(".pem")]) == 2
    for secret in (PASSWORD, "PRIVATE KEY", CLIENT_KEY.splitlines()[1]):
        assert secret not in str(files)
    assert export(folder, dict(reversed(nodes.items()))).count == 0

    moved = folder.rename(tmp_path / "moved")
    for name, variables in as_ansible_reads(moved, nodes).items():
        assert len(variables["registries"]) == 5
        result = apply(nodes[name], variables | {"exclusive": True}, moved, prove=False)
        assert result["status"] == "ok", (name, result)


def test_each_host_gets_its_own_and_a_new_host_gets_what_is_common(folder):
    nodes = {
        "a": http_node("all.test", "most.test", config=PAUSE),
        "b": http_node("all.test", "most.test", "b.test", config=PAUSE),
        "c": http_node("all.test"),
    }
    export(folder, nodes)
    read = as_ansible_reads(folder, [*nodes, "new"])

    assert read["new"] == read["a"]
    assert (names_of(read["a"]), read["a"]["pause_image"]) == (
        ["all.test", "most.test"],
        "a.test/pause:3.10",
    )
    assert names_of(read["b"]) == ["all.test", "b.test", "most.test"]
    assert read["c"] == {"registries": [{"name": "all.test", "transport": "http"}]}
    assert "all.test" not in contents(folder)["host_vars/b/nodemend.yml"]


def test_common_mirrors_are_kept_from_an_engine_that_has_none(folder):
    mirrored = {f"{CERTS}/a.test/hosts.toml": '[host."https://m.test"]\n'}
    export(folder, {"a": containerd(mirrored), "b": containerd(mirrored), "c": docker()})

    [entry] = yaml.safe_load((folder / GROUP).read_text())["exported_registries"]
    assert entry["runtimes"] == ["containerd"]


def test_odd_host_names_and_a_nodes_text_stay_text(folder, tmp_path):
    user = "{{ 7 * 7 }}\"', x #"
    odd = ["../../up", "a/b", "a.yml", ".hidden", "Twin", "twin", "x" * 300]
    nodes = {name: http_node(f"h{index}.test") for index, name in enumerate(odd)}
    nodes["a"] = containerd(config=login_table(user=user) + PAUSE)
    nodes["a/b"] = containerd(config=login_table("b.test", user=user) + PAUSE)
    export(folder, nodes)

    assert [path.name for path in tmp_path.iterdir()] == ["export"]
    assert [path.name for path in (folder / "host_vars").iterdir()] == ["a"]
    read = as_ansible_reads(folder, [*nodes, "new"])
    assert read["new"] == {}
    for name in ("a", "a/b"):
        assert [entry["username"] for entry in read[name]["registries"]] == [user]
        assert read[name]["pause_image"] == "a.test/pause:3.10"
    for index, name in enumerate(odd):
        assert name == "a/b" or read[name] == {
            "registries": [{"name": f"h{index}.test", "transport": "http"}]
        }


def test_hosts_that_were_not_seen_get_nothing_and_a_later_run_loses_no_host(folder):
    inventory = ["a", "b", "c", "down"]
    down = FakeNode(daemon("containerd", "1.7.24", state="inactive"))
    export(folder, {"a": http_node("a.test", "all.test", config=PAUSE), "down": down}, inventory)
    read = as_ansible_reads(folder, inventory)
    assert (names_of(read["a"]), read["b"], read["down"]) == (["a.test", "all.test"], {}, {})

    others = {"b": http_node("all.test"), "c": http_node("all.test"), "a": down}
    export(folder, others, [*inventory, "new"])
    read = as_ansible_reads(folder, [*inventory, "new"])
    assert (names_of(read["a"]), read["down"]) == (["a.test", "all.test"], {})
    assert read["new"] == read["b"] == {"registries": [{"name": "all.test", "transport": "http"}]}


def test_a_second_export_leaves_nothing_stale(folder, tmp_path):
    export(folder, {"a": http_node("a.test"), "b": BY_HAND["hosts"](), "gone": http_node("g.test")})
    nodes = {"a": http_node("a.test"), "b": http_node("a.test")}
    export(folder, nodes)
    export(tmp_path / "fresh", nodes)

    now, fresh = contents(folder), contents(tmp_path / "fresh")
    del now["nodemend-record.txt"], fresh["nodemend-record.txt"]
    assert now == fresh
    assert list((folder / "host_vars").iterdir()) == []


def test_the_operators_files_stay_and_are_still_read(folder):
    own = {"group_vars/all.yml": "mine: of all\n", "host_vars/b.yaml": "mine: of b\n"}
    for path, text in own.items():
        (folder / path).parent.mkdir(parents=True)
        (folder / path).write_text(text)
    nodes = {"a": http_node("a.test"), "b": http_node("b.test")}
    export(folder, nodes)

    read = as_ansible_reads(folder, nodes)
    assert [(read[name]["mine"], names_of(read[name])) for name in nodes] == [
        ("of all", ["a.test"]),
        ("of b", ["b.test"]),
    ]
    assert export(folder, nodes).count == 0
    export(folder, {"a": http_node("a.test"), "b": http_node("a.test")})
    assert not (folder / "host_vars/b").exists()
    assert own.items() <= contents(folder).items()


def test_a_file_where_a_directory_is_needed_is_named(folder):
    (folder / "group_vars").mkdir(parents=True)
    (folder / "group_vars/all").write_text("mine: of all\n")
    with pytest.raises(BadInput, match=r"has group_vars/all\. Add"):
        export(folder, {"a": http_node("a.test")})
    assert contents(folder) == {"group_vars/all": "mine: of all\n"}


def test_an_edited_file_is_never_overwritten_and_then_nothing_is_written(folder):
    export(folder, {"a": with_password("one")})
    with (folder / GROUP).open("a") as file:
        file.write("vault_basic_test_alice: one\n")
    before = contents(folder)

    assert export(folder, {"a": with_password("one")}).count == 0
    with pytest.raises(BadInput, match=GROUP):
        export(folder, {"a": BY_HAND["hosts"]()})
    assert contents(folder) == before


def test_an_export_whose_record_is_gone_is_refused(folder):
    export(folder, {"a": http_node("a.test"), "b": http_node("b.test")})
    (folder / "nodemend-record.txt").unlink()
    with pytest.raises(BadInput, match="gone or altered"):
        export(folder, {"a": http_node("a.test")}, ["a", "b"])


def test_a_reference_never_comes_to_stand_for_two_secrets(folder):
    name = "vault_basic_test_alice"

    def export_with(filled=None, **passwords):
        nodes = {host: with_password(password) for host, password in passwords.items()}
        export(folder, nodes, list("abcd"), filled)
        return [references_of(folder)[host].removeprefix(name) or "_1" for host in passwords]

    assert export_with(a="one", b="two", c="two") == ["_2", "_1", "_1"]
    filled = {name: "two", f"{name}_2": "one"}
    read = as_ansible_reads(folder, "ab", **filled)
    assert [read[host]["registries"][0]["password"] for host in "ab"] == ["one", "two"]

    assert export_with(a="one") == ["_2"]
    assert export_with(d="unknown") == ["_3"]
    assert export_with(filled, b="changed") == ["_4"]
    assert export_with(a="one", b="two", c="two", d="one")[0] in ("_2", "_3")
    assert export_with(a="one", d="split") == ["_5", "_6"]


def test_five_thousand_hosts_take_seconds(folder):
    kinds = [look_at(BY_HAND["hosts"]()), look_at(http_node("odd.test"))]
    looks = {f"node{index}": kinds[index % 3 == 0] for index in range(5000)}
    states = {name: state for name, (state, _result) in looks.items()}
    results = {name: result for name, (_state, result) in looks.items()}

    started = time.process_time()
    record = fleet.updated(Record(), states, results, looks, {}.get)
    target = Folder(str(folder))
    target.carry_out(target.plan(documents.documents(record), fleet.certificate_files(states), []))

    assert time.process_time() - started < 20
    assert len(list((folder / "host_vars").iterdir())) == 1667
    assert target.record() == record
    shutil.rmtree(folder)
