"""Reading and setting a kernel setting, in the running kernel and in the files read at boot."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass

from ..._planning.draft import Draft
from .fix_builder import FixBuilder
from .host import Host
from .state import NetworkState

# Of two files with one name, the one in the later directory hides the other.
_DIRECTORIES = ("/usr/lib/sysctl.d", "/usr/local/lib/sysctl.d", "/run/sysctl.d", "/etc/sysctl.d")
_SYSCTL_CONF = "/etc/sysctl.conf"
_UFW_FILE = "/etc/ufw/sysctl.conf"
_OUR_FILE = "/etc/sysctl.d/zz-nodemend.conf"
PATHS = (*_DIRECTORIES, _SYSCTL_CONF, _UFW_FILE)

HEADER = "# Pod traffic needs these. Written by nodemend."
_ALIASES = {"net/ipv4/conf/all/forwarding": "net/ipv4/ip_forward"}
_ASSIGNMENT = re.compile(r"(?m)^[ \t]*-?(net[./][^\s=]+)[ \t]*=[ \t]*(\S+)")
_SWAP_DOTS_AND_SLASHES = str.maketrans("./", "/.")


@dataclass(frozen=True)
class _Assignment:
    path: str
    value: str
    # Where the value stands in the file's text.
    start: int
    end: int


def why_off(state: NetworkState, key: str) -> str | None:
    """Return the evidence that a setting is off, or will be after a reboot."""
    assignments = []
    for last_paths in _last_paths_by_reader(state.host):
        assignment = _winning_assignment(state.plan.before, key, last_paths)
        if assignment:
            assignments.append(assignment)

    name = _name_of(key)
    for assignment in assignments:
        if assignment.value == "0":
            return f"{assignment.path} sets {name} to 0"
    if not state.host.is_live and not assignments:
        return f"no file sets {name}"
    if state.host.is_live and state.host.sysctls.get(key, "0") == "0":
        return f"{name} is 0"
    return None


def set_values(host: Host, values: dict[str, str], builder: FixBuilder) -> None:
    """Set these now and at boot."""
    for key, value in values.items():
        current = host.sysctls.get(key, "0")
        if host.is_live and current != value:
            builder.add_command(
                run=["sysctl", "-w", f"{_name_of(key)}={value}"],
                undo=["sysctl", "-e", "-w", f"{_name_of(key)}={current}"],
            )
        for last_paths in _last_paths_by_reader(host):
            _save(key, value, last_paths, builder)


def _save(key: str, value: str, last_paths: list[str], builder: FixBuilder) -> None:
    files = builder.plan.files
    assignment = _winning_assignment(files, key, last_paths)
    if assignment and assignment.value == value:
        return
    if assignment and assignment.path.startswith("/etc/"):
        text = files.lenient_text(assignment.path) or ""
        files.write(assignment.path, text[: assignment.start] + value + text[assignment.end :])
    else:
        builder.add_lines(_OUR_FILE, HEADER, [f"{_name_of(key)} = {value}"])


def _last_paths_by_reader(host: Host) -> list[list[str]]:
    """Return what is read after the directories: with `sysctl --system`, and with systemd."""
    with_sysctl = [_SYSCTL_CONF]
    with_systemd = []  # it knows no sysctl.conf
    if any(ruleset.has_ufw for ruleset in host.rulesets):
        with_sysctl.append(_UFW_FILE)
        with_systemd.append(_UFW_FILE)
    return [with_sysctl, with_systemd]


def _winning_assignment(files: Draft, key: str, last_paths: list[str]) -> _Assignment | None:
    winner = None
    for path in _drop_in_paths(files) + last_paths:
        for match in _ASSIGNMENT.finditer(files.text_if_readable(path)):
            if _key_of(match[1]) == key:
                winner = _Assignment(path, match[2], match.start(2), match.end(2))
    return winner


def _drop_in_paths(files: Draft) -> list[str]:
    """Return the files of the sysctl.d directories, in the order in which they are read."""
    path_by_name = {}
    for directory in _DIRECTORIES:
        for path in files.glob(f"{directory}/*.conf"):
            path_by_name[posixpath.basename(path)] = path
    return [path_by_name[name] for name in sorted(path_by_name)]


def _key_of(name: str) -> str:
    """Return the path below /proc/sys for a setting as a file spells it."""
    key = name if name.startswith("net/") else name.translate(_SWAP_DOTS_AND_SLASHES)
    return _ALIASES.get(key, key)


def _name_of(key: str) -> str:
    """Return a setting's name with dots, unless an interface's name in it has one."""
    return key if "." in key else key.replace("/", ".")
