"""The edits by other people that a restart or a reload would take up."""

from __future__ import annotations

import posixpath
import re

from ....module_utils._files import digest
from ..._core.disruptions import Disruption
from ..._core.findings import Refusal
from ..._formats.systemd import unit_file
from ..._formats.systemd.service_command import Service
from .. import services
from ..restart_wishes import Action
from .disruptions import UnreadFiles
from .unit import Unit

# The process shows what these directives have done. It shows nothing of the others.
_VISIBLE_DIRECTIVES = (
    "ExecStart",
    "Environment",
    "EnvironmentFile",
    "Description",
    "Documentation",
)
_SET_BY_SYSTEMD = re.compile(
    r"PATH|LANG|LANGUAGE|LC_\w+|HOME|USER|LOGNAME|SHELL|INVOCATION_ID|JOURNAL_STREAM|NOTIFY_SOCKET|LISTEN_\w+"
    r"|WATCHDOG_\w+|SYSTEMD_\w+|MEMORY_PRESSURE_\w+|\w+_DIRECTORY"
)
# systemd writes these itself: at each daemon-reload, and for properties that are in force at once.
_NOT_EDITS = re.compile(r"/run/systemd/generator|/(etc|run)/systemd/system\.control/")
# A directory's time is that of the last file that was put in it, unless one has been taken out since.
_SAME_MOMENT = 0.05


def unread_edits(unit: Unit, action: Action) -> list[Disruption]:
    """A daemon with no process has nothing in force that could be lost."""
    daemon = unit.daemon
    if not daemon.process:
        return []
    read_at = unit.read_files_at
    if action == "reload" and daemon.unit:
        read_at = max(read_at, daemon.unit["reloaded"] or 0)
    newer = _edited_since(
        unit, read_at, unit.config_files(unit.plan.before), unit.config_directories()
    )
    unread = [path for path in newer if not unit.reports_on(path, action)]
    if action == "restart":
        unread += _unread_unit_files(unit)
    found: list[Disruption] = [*unit.pending_edits(action)]
    if unread:
        found.append(UnreadFiles(daemon.id, tuple(dict.fromkeys(unread)), action))
    return found


def _edited_since(unit: Unit, time: float, paths: list[str], directories: list[str]) -> list[str]:
    files, snapshot = unit.plan.before, unit.plan.snapshot
    present = [path for path in paths if files.content(path) is not None]
    edited = [path for path in present if snapshot.changed_at(path, "edited") > time]
    for directory in directories:
        children = [posixpath.join(directory, name) for name in files.names(directory)]
        last_addition = max(
            (snapshot.changed_at(child, "touched") for child in children), default=0
        )
        if snapshot.changed_at(directory, "edited") > max(time, last_addition + _SAME_MOMENT):
            edited.append(directory)
    return edited


def _unread_unit_files(unit: Unit) -> list[str]:
    daemon = unit.daemon
    try:
        service = services.read_service(unit.plan.before, daemon)
    except Refusal:
        service = None
    paths = list(daemon.unit["files"]) if daemon.unit else []
    if service:
        paths = [*service.texts, *(env_file.path for env_file in service.env_files)]
    paths = [path for path in paths if not _NOT_EDITS.match(path)]
    drop_ins = posixpath.dirname(services.drop_in_path(daemon.id))
    newer = _edited_since(unit, unit.read_files_at, paths, [drop_ins])
    if not (newer and service and _runs_as_written(unit, service)):
        return newer
    return [path for path in newer if not _is_visible(unit, service, service.texts.get(path, ""))]


def _runs_as_written(unit: Unit, service: Service) -> bool:
    """The process has the flags and the variables that its unit would give it now."""
    daemon = unit.daemon
    written = {name: variable.value for name, variable in service.environment.items()}
    names = set(written)
    if services.starts_program_itself(service, daemon):
        if set(services.pending_flags(unit.plan.before, daemon)) - unit.requested_flags:
            return False
        names |= {name for name in daemon.env_digests if not _SET_BY_SYSTEMD.fullmatch(name)}
        # Variables that only make up the command line have just been compared as flags.
        names -= {name for word in service.written for name in re.findall(r"\$\{?(\w+)", word.text)}
    return all(_digest(written.get(name)) == daemon.env_digests.get(name) for name in names)


def _digest(value: str | None) -> str | None:
    return None if value is None else digest(value.encode(errors="replace"))


def _is_visible(unit: Unit, service: Service, text: str) -> bool:
    keys = {directive.key for directive in unit_file.parse(text) if directive.section != "Install"}
    if "ExecStart" in keys and not services.starts_program_itself(service, unit.daemon):
        return False
    return keys <= set(_VISIBLE_DIRECTIVES)
