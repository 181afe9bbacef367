"""Edits that must leave no trace, or must stand in a certain place."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core import tables
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.shell import shell_env
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd import service_command
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.toml import toml_file

LAYOUTS = [
    "",
    "v = 2\n[a.x]\nk = 1\n[b]\nk = 1\n",
    "v = 2\n\n[a.x]\n  k = 1\n\n# about b\n[b]\n  k = 1\n\n\n",
    "[a.x]\nk = 1\n[b]\nk = 1",
    "\n[a.x]\r\nk = 1\r\n\r\n",
]


@pytest.mark.parametrize("text", LAYOUTS)
@pytest.mark.parametrize("path", [("a", "new"), ("new",), ("a", "new", "deep"), ("b", "new")])
def test_a_table_that_is_added_and_removed_leaves_the_same_bytes(text, path):
    data = toml_file.load(text)
    tables.put(data, path, {"k": 1, "inner": {"k": 2}})
    assert toml_file.update(toml_file.update(text, data), toml_file.load(text)) == text


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("# $K\nA=1\nPATH=$PATH:$K\n", "# $K\nA=1\nK=/k\nPATH=$PATH:$K\n"),
        ("A=1\nif true\nthen\n  B=${K:-}\nfi\n", "A=1\nK=/k\nif true\nthen\n  B=${K:-}\nfi\n"),
        ("true &&\n  B=$K\n", "K=/k\ntrue &&\n  B=$K\n"),
        ("B=$K\nK=old\n", "K=/k\nB=$K\nK=/k\n"),
        ("K=$K:/old\n", "K=/k\n"),
        ("B=$KK\nC='$K'\n", "B=$KK\nC='$K'\nK=/k\n"),
    ],
)
def test_a_variable_is_set_before_the_line_that_uses_it(script, expected):
    assert shell_env.edit(script, {"K": "/k"}) == expected
    assert shell_env.edit(expected, {"K": "/k"}) == expected


def test_specifiers_are_expanded_from_the_name_of_the_unit():
    unit = "[Service]\nEnvironmentFile=%E/default/%N\nExecStart=/bin/%p $A %i %n %H 1%%N\n"
    env = {"/etc/default/k@one": "A=%N"}
    service = service_command.read([("/u", unit)], env.get, name="k@one.service")
    assert service.argv == ["/bin/k", "%N", "one", "k@one.service", "%H", "1%N"]
