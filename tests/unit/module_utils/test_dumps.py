"""The node's reading of a printed configuration, and its other checks of what a daemon has."""

import pytest
import tomllib
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import health, printed_toml
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction.failure import Failure

DUMP = r"""
version = 3
imports = []

[metrics]
  address = ''

[plugins]
  [plugins.'a.v1.b']
    delay = '1m0s'
    on = true
    ratio = 0.03
    text = "a\"b = [c]\n"
    list = ['x', "y, z"]
    inline = {k = [1, 2]}

    [[plugins.'a.v1.b'.unpack]]
      platform = 'linux/amd64'
      differ = ''

      [plugins.'a.v1.b'.unpack.more]
        depth = 1

    [[plugins.'a.v1.b'.unpack]]
      platform = 'linux/arm64'
  [plugins."echoed"]
    address = '127.0.0.1:1338'
"""
DEFAULTS = "[plugins.'a.v1.b']\nratio = 0.03\n"
PLUGIN = ["plugins", "a.v1.b"]


def test_it_reads_what_a_toml_library_reads():
    assert printed_toml.load(DUMP) == tomllib.loads(DUMP)


def fault(place, value, is_removed=False):
    table = place[:2] if place[0] == "plugins" else []
    setting = {"name": "it", "place": place, "value": value, "is_removed": is_removed}
    check = {
        "type": "dump",
        "argv": ["printf", "%s", DUMP],
        "defaults_argv": ["printf", "%s", DEFAULTS],
        "cwd": "/",
        "settings": [setting | {"table": table}],
    }
    try:
        health.require(check)
    except Failure as failure:
        return failure.report["evidence"]
    return None


@pytest.mark.parametrize(
    ("place", "value", "expected"),
    [
        ([*PLUGIN, "delay"], "60s", None),
        ([*PLUGIN, "Ratio"], 0.03, None),
        ([*PLUGIN, "unpack"], [{"platform": "linux/amd64"}, {"platform": "linux/arm64"}], None),
        ([*PLUGIN, "left_out"], "", None),
        ([*PLUGIN, "delay"], "61s", "it: it has another value"),
        ([*PLUGIN, "on"], 1, "it: it has another value"),
        ([*PLUGIN, "list"], ["x"], "it: it has another value"),
        (["metrics", "address"], "127.0.0.1:1338", "it: it has another value"),
        ([*PLUGIN, "of"], False, "it: this version has no such key there"),
        (
            ["plugins", "echoed", "address"],
            "127.0.0.1:1338",
            "it: this version has no settings for echoed",
        ),
    ],
)
def test_a_value_counts_only_in_its_place(place, value, expected):
    assert fault(place, value) == expected


def test_a_removed_value_may_stay_only_as_the_default():
    assert fault([*PLUGIN, "ratio"], 0.03, is_removed=True) is None
    assert fault([*PLUGIN, "on"], True, is_removed=True) == "it: it still has the old value"


@pytest.mark.parametrize(
    ("command_line", "wrong"),
    [
        ("--v=1 --max_pods 9 --dns=a --dns=b", []),
        ("--max-pods=5 --max-pods=9 --dns=a --dns=b", []),
        ("--max-pods=9 --dns=a --dns=b --max-pods=5", ["--max-pods"]),
        ("--max-pods=9 --dns=b", ["--dns"]),
    ],
)
def test_a_flag_that_a_later_one_overrides_is_not_in_force(command_line, wrong):
    check = {"has": ["--max-pods=9", "--dns=a", "--dns=b"]}
    assert health._wrong_flags(check, command_line.split()) == wrong
