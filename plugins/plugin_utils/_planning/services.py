"""A daemon's command line: as it runs now, and as its unit would start it next."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from functools import partial

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Finding, Refusal
from .._formats.flags import Flags, Wanted
from .._formats.systemd import service_command, unit_file
from .daemon import Daemon
from .draft import Draft, parsing


def drop_in_path(unit_name: str) -> str:
    """Our own drop-in, named to sort after everyone else's."""
    return f"/etc/systemd/system/{unit_name}.d/zz-nodemend.conf"


def unit_texts(files: Draft, unit: Json) -> list[tuple[str, str]]:
    """The fragment and its drop-ins, as systemd will have them after a daemon-reload."""
    ours = drop_in_path(unit["name"])
    unloaded = (
        _glob(files, f"{posixpath.dirname(ours)}/*.conf") if unit.get("needs_daemon_reload") else []
    )
    found = [*unit["files"][1:], *unloaded, *([ours] if files.has_edit(ours) else [])]
    drop_ins = {posixpath.basename(path): path for path in found}
    paths = [*unit["files"][:1], *(drop_ins[name] for name in sorted(drop_ins))]
    texts = ((path, files.lenient_text(path)) for path in paths)
    return [(path, text) for path, text in texts if text is not None]


def _glob(files: Draft, pattern: str) -> list[str]:
    return [path for path in files.glob(pattern) if "/." in pattern or "/." not in path]


def read_service(files: Draft, daemon: Daemon) -> service_command.Service | None:
    unit = daemon.unit
    if not unit or not unit["files"]:
        return None

    def read() -> service_command.Service:
        with parsing(unit["files"][0]):
            return service_command.read(
                unit_texts(files, unit), files.lenient_text, partial(_glob, files)
            )

    return files.remember(("service", daemon.id), read)


def starts_program_itself(service: service_command.Service, daemon: Daemon) -> bool:
    """False for a unit that starts a wrapper, which hides the daemon's flags."""
    if not service.argv:
        return False
    return not daemon.process or posixpath.basename(service.argv[0]) == posixpath.basename(
        daemon.binary or ""
    )


def is_oneshot(files: Draft, daemon: Daemon) -> bool:
    types = []
    for path, text in unit_texts(files, daemon.unit) if daemon.unit else ():
        with parsing(path):
            directives = unit_file.parse(text)
        types += [
            found.value.text
            for found in directives
            if (found.section, found.key) == ("Service", "Type")
        ]
    return types[-1:] == ["oneshot"]


def next_flags(files: Draft, daemon: Daemon) -> Flags:
    """The flags of the next start. A unit that starts a wrapper hides them, so the running ones stand in."""
    service = read_service(files, daemon)
    if service and starts_program_itself(service, daemon):
        return service.flags()
    return Flags(daemon.process["argv"][1:] if daemon.process else [])


def current_flags(files: Draft, daemon: Daemon) -> Flags:
    return Flags(daemon.process["argv"][1:]) if daemon.process else next_flags(files, daemon)


def pending_flags(files: Draft, daemon: Daemon) -> list[str]:
    """The names of the flags that a restart would change. Only systemd knows what a specifier such as %H is."""
    service = read_service(files, daemon)
    if service and any("%" in each.path for each in service.env_files):
        return []
    now, then = current_flags(files, daemon).as_dict(), next_flags(files, daemon).as_dict()
    differing = [name for name in {**now, **then} if now.get(name) != then.get(name)]
    return [
        name
        for name in differing
        if not any(re.search("%[A-Za-z]", each or "") for each in then.get(name, ()))
    ]


def flag_sources(files: Draft, daemon: Daemon) -> dict[str, str]:
    """The file and line of each flag's winning value."""
    service = read_service(files, daemon)
    sources = {name: service.source_of(name) for name in service.flags().by_name} if service else {}
    return {name: f"{source.path}:{source.line}" for name, source in sources.items() if source}


def broken_continuations(files: Draft, daemon: Daemon) -> list[Finding]:
    service = read_service(files, daemon)
    message = f"A comment or a space follows a backslash in {daemon.id}, so systemd drops the lines below it."
    fix = "Make the backslash the last character of that line."
    findings = []
    for path, broken in service.broken if service else ():
        dropped = f", which drops {', '.join(broken.dropped_flags)}" if broken.dropped_flags else ""
        findings.append(
            Finding(
                Code.KUBELET_FLAG, "warning", message, fix, f"{path}, line {broken.line}{dropped}"
            )
        )
    return findings


def mend_continuations(files: Draft, daemon: Daemon) -> bool:
    """Say whether none is broken any more. A vendor's file is never edited."""
    service = read_service(files, daemon)
    for path in {path for path, _broken in service.broken} if service else ():
        if not unit_file.is_vendor(path):
            files.write(path, unit_file.mend_continuations(files.lenient_text(path) or ""))
    return not broken_continuations(files, daemon)


def environment(files: Draft, daemon: Daemon) -> dict[str, str]:
    service = None if daemon.process else read_service(files, daemon)
    return (
        {name: variable.value for name, variable in service.environment.items()}
        if service
        else daemon.env
    )


def edit_flags(files: Draft, daemon: Daemon, flags: Wanted, absent: Collection[str] = ()) -> bool:
    """Edit the source that wins, and say whether systemd must reload its units."""
    from .._formats.systemd import service_editor  # large, and most runs never need it

    unit = daemon.unit
    if not unit:
        message = f"{daemon.kind} is not run by a systemd unit, so its flags cannot be changed."
        raise Refusal(Code.UNSUPPORTED, message, "Change them where it is started.")
    with parsing(unit["files"][0]):
        edit = service_editor.edit_flags(
            unit_texts(files, unit),
            files.lenient_text,
            drop_in_path(unit["name"]),
            flags,
            absent,
            glob=partial(_glob, files),
        )
    for path, text in edit.files.items():
        files.write(path, text)
    return edit.daemon_reload
