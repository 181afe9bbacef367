"""Asking an old systemd. Its programs are stand-ins, with the habits of CentOS 7's."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils import _systemd as systemd
from ansible_collections.nodemend.k8s.plugins.module_utils._commands import Completed


def systemctl(argv):
    if argv[1] == "--version":
        return Completed(0, "systemd 219\n+PAM +AUDIT +SELINUX\n", "")
    names = argv[argv.index("--") + 1 :]
    if "StateChangeTimestampMonotonic" in argv[3]:
        names = names[:1]
    blocks = [f"Id={name}\nLoadState=loaded\nActiveState=active\n" for name in names]
    return Completed(0, "\n".join(blocks), "")


def journalctl(argv):
    options = dict(word.split("=") for word in argv if "=" in word)
    count = int(options["--lines"])
    seconds = list(range(1, 21))
    since = options.get("--since")
    shown = seconds[int(since[1:]) - 1 :][:count] if since else seconds[-count:]
    entries = [
        {"__REALTIME_TIMESTAMP": f"{second}000000", "MESSAGE": list(b"%d\xff" % second)}
        for second in shown
    ]
    return Completed(0, "".join(json.dumps(entry) + "\n" for entry in entries), "")


@pytest.fixture
def centos_7(monkeypatch):
    programs = {"systemctl": systemctl, "journalctl": journalctl}
    monkeypatch.setattr(systemd, "run", lambda argv: programs[argv[0]](argv))
    monkeypatch.setattr(systemd, "_SHARED_LIBRARIES", ())
    monkeypatch.setattr(systemd, "version", systemd.version.__wrapped__)


def test_every_unit_is_described(centos_7):
    units = systemd.show(["docker.service", "kubelet.service"])
    assert {name: unit["systemd_version"] for name, unit in units.items()} == {
        "docker.service": 219,
        "kubelet.service": 219,
    }


@pytest.mark.parametrize(("since", "seconds"), [(1, [18, 19, 20]), (19, [19, 20])])
def test_the_last_lines_of_a_log_are_read(centos_7, since, seconds):
    assert systemd.log("kubelet", since, 3) == [f"{second}\ufffd" for second in seconds]


def test_the_version_is_read_from_a_library_with_no_process(tmp_path, monkeypatch):
    (tmp_path / "libsystemd-shared-252.4-1.so").touch()
    monkeypatch.setattr(systemd, "_SHARED_LIBRARIES", [str(tmp_path)])
    monkeypatch.delattr(systemd, "run")
    assert systemd.version.__wrapped__() == 252
