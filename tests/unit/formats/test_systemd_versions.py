"""What the systemd of CentOS 7, RHEL 8 and RHEL 9 passes to a program, and our edits for each."""

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils import _systemd as systemd
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd import (
    service_command,
    unit_file,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd.dialect import Dialect
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd.service_editor import (
    edit_flags,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.text import FormatError

VERSIONS = (219, 239, 252)
UNIT = "/etc/systemd/system/my-agent.service"
OURS = f"{UNIT}.d/zz-nodemend.conf"
VENDOR = "/usr/lib/systemd/system/vendor.service"
FILES = {
    "/etc/escapes": "A='a\\b'\nB=\"c\\d\"\n",
    "/etc/lines": 'A="--a\n--b"\n',
    "/etc/comment": "# old \\\nA=1\n",
    VENDOR: "[Service]\nExecStart=/k --vendor\n",
}
# The lines under [Service], and the arguments under each version. With None, nothing starts.
READINGS = [
    ("ExecStart=/k \\\n# --a \\\n --b\n", ["#", "--a", "--b"], ["#", "--a", "--b"], ["--b"]),
    ("ExecStart=/k \\\n # why\n --b=1\n", ["#", "why"], ["#", "why"], ["--b=1"]),
    ("ExecStart=/k \\\n # why\n --b\n", None, None, ["--b"]),
    ("# old \\\nEnvironment=A=1\nExecStart=/k $A\n", [], [], ["1"]),
    ("ExecStart=/k \\ \n --b=1\n", None, ["\\"], ["\\"]),
    ("ExecStart=/k \\\r\n --b=1\r\n", None, ["\\"], ["--b=1"]),
    ("ExecStart=/k --a \\\n", None, ["--a"], ["--a"]),
    ('ExecStart=/k --a="b c"\n', ['--a="b', 'c"'], ["--a=b c"], ["--a=b c"]),
    ('Environment=A="b"\nExecStart=/k ${A}\n', ['"b"'], ["b"], ["b"]),
    ("Environment=A=a\\.b\nExecStart=/k ${A}\n", ["a\\.b"], [""], [""]),
    ("Environment=A=1\nUnsetEnvironment=A\nExecStart=/k $A\n", ["1"], [], []),
    ("ExecStart=/k $$a b$$\n", ["b$"], ["$a", "b$"], ["$a", "b$"]),
    ("ExecStart=/k %j %S\n", ["%j", "%S"], ["agent", "/var/lib"], ["agent", "/var/lib"]),
    ("ExecStart=+/k a\n", None, ["a"], ["a"]),
    ("EnvironmentFile=/etc/escapes\nExecStart=/k ${A}${B}\n", ["abcd"], ["abcd"], ["a\\bc\\d"]),
    ("EnvironmentFile=/etc/lines\nExecStart=/k $A\n", [], ["--a", "--b"], ["--a", "--b"]),
    ("EnvironmentFile=/etc/comment\nExecStart=/k $A\n", [], [], []),
    (f".include {VENDOR}\n", ["--vendor"], ["--vendor"], None),
]


def read(units, version, files=FILES):
    return service_command.read(units, files.get, name="my-agent.service", dialect=Dialect(version))


@pytest.mark.parametrize("reading", READINGS, ids=lambda reading: reading[0])
def test_arguments(reading):
    settings, *expected = reading
    argvs = [read([(UNIT, f"[Service]\n{settings}")], version).argv for version in VERSIONS]
    assert [argv[1:] if argv else None for argv in argvs] == expected


def test_a_line_without_equals_ends_a_drop_in_and_spoils_a_unit():
    text = "[Service]\nstray\nEnvironment=A=1\n"
    units = [(UNIT, "[Service]\nExecStart=/k $A\n"), (OURS, text)]
    assert [read(units, version).argv for version in VERSIONS] == [["/k"], ["/k"], ["/k", "1"]]
    with pytest.raises(FormatError, match=r"line 2: .*systemd 239 cannot load"):
        read([(UNIT, text)], 239)


@pytest.mark.parametrize("version", [219, 239])
@pytest.mark.parametrize("after_backslash", ["\n  # why\n", " # why\n", " \n", "\r\n"])
@pytest.mark.parametrize("last", ["--b=2", "--b"])
def test_dropped_lines_are_named_and_mended(version, after_backslash, last):
    text = f"[Service]\nExecStart=/k --a \\{after_backslash}  {last}\n"
    [(_path, broken)] = read([(UNIT, text)], version).broken

    mended = unit_file.mend_continuations(text, Dialect(version))

    assert broken.dropped_flags == ["--b"]
    assert read([(UNIT, mended)], version).argv == ["/k", "--a", last]
    assert mended.count("# why") == text.count("# why")


@pytest.mark.parametrize("version", [*VERSIONS, 241, 245, 257])
@pytest.mark.parametrize("before", ["", "'--x --y'", '"--x --y"'])
def test_an_awkward_value_is_written_as_that_version_reads_it(version, before):
    units = [(UNIT, "[Service]\nEnvironmentFile=/etc/a\nExecStart=/k $EXTRA_ARGS\n")]
    value = 'a "b" $c \\d'
    files = {"/etc/a": f"EXTRA_ARGS={before}\n"}

    edit = edit_flags(units, files.get, OURS, {"n": value}, dialect=Dialect(version))

    assert read(units, version, edit.files).argv[-1] == f"--n={value}"


def test_an_included_vendor_unit_is_overridden():
    edit = edit_flags(
        [(UNIT, f".include {VENDOR}\n")], FILES.get, OURS, {"n": "1"}, dialect=Dialect(219)
    )
    assert edit == ({OURS: "[Service]\nExecStart=\nExecStart=/k --vendor --n=1\n"}, True)


@pytest.mark.parametrize(
    ("version", "expected"),
    [(219, ["a", "d"]), (239, ["a", "b", "c", "d"]), (241, ["a", "b", "d"]), (252, list("abcd"))],
)
def test_drop_ins_on_disk(tmp_path, monkeypatch, version, expected):
    own = "my-agent.service.d/d.conf"
    for path in ["my-agent.service.d/a.conf", "my-.service.d/b.conf", "service.d/c.conf", own]:
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).touch()
    (tmp_path / "service.d/d.conf").touch()
    (tmp_path / "my-agent.service").touch()
    monkeypatch.setattr(systemd, "UNIT_DIRECTORIES", [str(tmp_path)])
    monkeypatch.setattr(systemd, "version", lambda: version)

    _unit, *drop_ins = systemd.find_on_disk("my-agent.service")["files"]

    assert [path.rpartition("/")[2] for path in drop_ins] == [f"{name}.conf" for name in expected]
    assert drop_ins[-1] == str(tmp_path / own)
