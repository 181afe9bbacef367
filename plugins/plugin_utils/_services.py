"""A daemon's command line: as it runs now, and as its unit would start it next."""

from __future__ import annotations

from collections.abc import Collection

from ..module_utils._files import Json
from ._draft import Draft, parsing
from ._findings import Refusal
from ._formats import service_command
from ._formats.flags import Flags, Wanted
from ._snapshot import Daemon


def drop_in_path(unit_name: str) -> str:
    """Our own drop-in, named to sort after everyone else's."""
    return f"/etc/systemd/system/{unit_name}.d/zz-nodemend.conf"


def unit_texts(files: Draft, unit: Json) -> list[tuple[str, str]]:
    paths = list(unit["files"])
    ours = drop_in_path(unit["name"])
    if ours not in paths and files.has_edit(ours):
        paths.append(ours)
    texts = ((path, lenient_text(files, path)) for path in paths)
    return [(path, text) for path, text in texts if text is not None]


def lenient_text(files: Draft, path: str) -> str | None:
    """Units and env files may have comments in any encoding, and those bytes are written back as they were."""
    content = files.content(path)
    return None if content is None else content.decode("utf-8-sig", errors="surrogateescape")


def read_service(files: Draft, daemon: Daemon) -> service_command.Service | None:
    unit = daemon.unit
    if not unit or not unit["files"]:
        return None

    def read() -> service_command.Service:
        with parsing(unit["files"][0]):
            return service_command.read(unit_texts(files, unit), lambda path: lenient_text(files, path))

    return files.remember(("service", daemon.id), read)


def next_flags(files: Draft, daemon: Daemon) -> Flags:
    """The flags of the next start. A unit that starts a wrapper hides them, so the running ones stand in."""
    service = read_service(files, daemon)
    program = (daemon.binary or "").rpartition("/")[2]
    if service and service.argv and (not daemon.process or service.argv[0].rpartition("/")[2] == program):
        return service.flags()
    return Flags(daemon.process["argv"][1:] if daemon.process else [])


def current_flags(files: Draft, daemon: Daemon) -> Flags:
    return Flags(daemon.process["argv"][1:]) if daemon.process else next_flags(files, daemon)


def environment(files: Draft, daemon: Daemon) -> dict[str, str]:
    service = None if daemon.process else read_service(files, daemon)
    return {name: variable.value for name, variable in service.environment.items()} if service else daemon.env


def edit_flags(files: Draft, daemon: Daemon, flags: Wanted, absent: Collection[str] = ()) -> bool:
    """Edit the source that wins, and say whether systemd must reload its units."""
    from ._formats import service_editor  # large, and most runs never need it

    unit = daemon.unit
    if not unit:
        message = f"{daemon.kind} is not run by a systemd unit, so its flags cannot be changed."
        raise Refusal("unsupported", message, "Change them where it is started.")
    with parsing(unit["files"][0]):
        edit = service_editor.edit_flags(
            unit_texts(files, unit), lambda path: lenient_text(files, path), drop_in_path(unit["name"]), flags, absent
        )
    for path, text in edit.files.items():
        files.write(path, text)
    return edit.daemon_reload
