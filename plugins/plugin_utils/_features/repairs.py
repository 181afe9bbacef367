"""The request to repair what keeps a daemon from starting, and to start it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .._core import tables
from .._core.catalogue import Code
from .._core.fields import suggestion
from .._core.findings import BadInput, NotApplicable, Refusal
from .._core.secrets import holds_secret
from .._core.upgrade_targets import read_target
from .._formats import flags as flag_format
from .._formats import json_file
from .._formats.text import FormatError
from .._formats.toml import toml_file
from .._planning import mount_namespace
from .._planning.daemon import Daemon
from .._planning.draft import Draft
from .._planning.kubelet import DOCKERSHIM
from .._planning.plan import Plan
from .._planning.requests import Change
from .._runtimes.selection import runtime_for
from .._runtimes.table import declaration_of
from .._runtimes.units import unit_for

if TYPE_CHECKING:
    from .._runtimes.interface.startup import Startup
    from .containerd_upgrade.change import Preparation

_PARTS = {
    "syntax": list,
    "settings": dict,
    "flags": dict,
    "cni": dict,
    "reset": list,
    "for_version": str,
}
_FORM = (
    "Below each unit, `syntax` and `reset` are lists, `for_version` is a version in quotes, "
    "and the other parts are mappings."
)


class Repairs(Change):
    edits_first = True

    def __init__(self, by_unit: Mapping[str, Any]) -> None:
        self._by_unit = {str(unit): _read(str(unit), parts) for unit, parts in by_unit.items()}

    def edit(self, plan: Plan) -> None:
        from .._runtimes.startups import startup_of  # most runs never need it

        daemons = self._daemons(plan)
        if not daemons:
            message = f"This node has no runtime or kubelet in {', '.join(self._by_unit)[:200]}."
            raise NotApplicable(Code.NO_SERVICE, message, "Name its unit, such as docker.service.")
        startups = [startup_of(plan, daemon) for daemon in daemons]
        for startup in startups:
            self._edit_files(startup)
        for preparation in self._preparations(plan):
            preparation.edit()
        for startup in startups:
            self._edit_flags(startup)
            _edit_cni_files(startup, self._by_unit[startup.daemon.id]["cni"])

    def verify(self, plan: Plan) -> None:
        for preparation in self._preparations(plan):
            preparation.verify()

    def _preparations(self, plan: Plan) -> Iterator[Preparation]:
        for daemon in self._daemons(plan):
            target = self._by_unit[daemon.id]["for_version"]
            if target:
                from .containerd_upgrade.change import Preparation  # most runs never need it

                yield Preparation(plan, daemon, target)

    def _daemons(self, plan: Plan) -> list[Daemon]:
        from .._runtimes.startups import place_in_chain

        named = [daemon for daemon in plan.snapshot.daemons if daemon.id in self._by_unit]
        return sorted(named, key=place_in_chain)

    def _edit_files(self, startup: Startup) -> None:
        from .._runtimes.interface.slips import mend_file

        plan = startup.plan
        parts = self._by_unit[startup.daemon.id]
        plan.given.append(parts["settings"])
        for path in parts["syntax"]:
            file_format = _format_of(startup, path)
            mend_file(startup, plan.files, path, file_format)
            # Other planners compare with it, so they must be able to read it.
            mend_file(startup, plan.before, path, file_format, keeps_defaults=True)
            plan.files.load(path, file_format, startup.code)

        formats = {path: _format_of(startup, path) for path in parts["settings"]}
        for path, keys in parts["settings"].items():
            set_keys(plan.files, path, formats[path], keys)
        try:
            startup.require_readable()
        except Refusal:
            for path, keys in parts["settings"].items():
                set_keys(plan.before, path, formats[path], keys)
            startup.require_readable()

    def _edit_flags(self, startup: Startup) -> None:
        plan = startup.plan
        flags = self._by_unit[startup.daemon.id]["flags"]
        plan.given.append(flags)
        edits_before = plan.files.changes()
        unit = unit_for(plan, startup.daemon)
        if flags:
            unit.requested_flags.update(map(flag_format.canonical, flags))
            if startup.edit_flags(*_wanted_and_absent(flags)):
                unit.needs_daemon_reload = True
        names = self._by_unit[startup.daemon.id]["reset"]
        if mount_namespace.reset(plan.files, startup.daemon, names):
            unit.needs_daemon_reload = True
        has_edits = plan.files.changes() != edits_before
        has_edits = has_edits or plan.files.is_changed(*startup.documents())
        if has_edits or _is_down(startup.daemon):
            plan.disruptions += startup.side_effects(plan.files)
            plan.restarts.want(startup.daemon, "restart")


def _edit_cni_files(startup: Startup, by_path: Mapping[str, Any]) -> None:
    plan, daemon = startup.plan, startup.daemon
    if not by_path:
        return
    plan.given.append(by_path)
    setup = reader = None
    if daemon.api:
        runtime = runtime_for(plan, daemon)
        setup = declaration_of(daemon).audit(runtime).sandbox_setup().cni()
        if daemon.api == "cri":
            reader = daemon
        elif runtime.kubelet and runtime.kubelet.endpoint == DOCKERSHIM:
            reader = runtime.kubelet.daemon
    for path, keys in by_path.items():
        directory, name = posixpath.split(str(path))
        if (
            not (setup and reader)
            or directory != setup.file_directory
            or name not in plan.files.names(directory)
        ):
            message = f"{str(path)[:200]} is not one of the CNI files of {daemon.id}."
            raise Refusal(Code.BAD_INPUT, message, "Name a runtime, and a file that it reads.")
        set_keys(plan.files, path, json_file, keys)
    has_edits = plan.files.is_changed(*by_path)
    plan.edits_cni_files |= has_edits
    if reader and (has_edits or daemon.live.get("lacks_network")):
        plan.restarts.want(reader, "restart")


def _is_down(daemon: Daemon) -> bool:
    return not daemon.process or bool(daemon.unit and daemon.unit["state"] != "active")


def _read(unit: str, parts: object) -> dict[str, Any]:
    label = f"nodemend_repairs.{unit[:60]}"
    parts = {} if parts is None else parts
    if not isinstance(parts, dict):
        raise BadInput(f"{label} must be a mapping.", _FORM)
    for name, value in parts.items():
        if name not in _PARTS:
            fix = suggestion(str(name), list(_PARTS))
            raise BadInput(f"{label} has no part called {str(name)[:60]}.", fix)
        if not isinstance(value, _PARTS[name]):
            raise BadInput(f"{label}.{name} is of the wrong kind.", _FORM)
    read = {name: parts.get(name, empty()) for name, empty in _PARTS.items()}
    if not all(str(name) in mount_namespace.RESETS for name in read["reset"]):
        fix = f"It can have only {' and '.join(mount_namespace.RESETS)}."
        raise BadInput(f"{label}.reset names a setting that cannot be reset.", fix)
    if read["for_version"]:
        read["for_version"] = read_target("containerd", read["for_version"], f"{label}.for_version")
    for name in ("settings", "cni"):
        if not all(isinstance(keys, dict) for keys in read[name].values()):
            raise BadInput(f"{label}.{name} must have a mapping for each file.", _FORM)
    try:
        flag_format.plan(flag_format.Flags(()), *_wanted_and_absent(read["flags"]))
        for keys in [*read["settings"].values(), *read["cni"].values()]:
            for key in keys:
                toml_file.parse_key(str(key))
    except FormatError as error:
        fix = "Write a flag as `name: text`, and a key with dots between its parts."
        raise BadInput(f"In {label}, {error.reason}.", fix) from None
    return read


def _wanted_and_absent(flags: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    wanted = {name: value for name, value in flags.items() if value is not None}
    return wanted, [name for name in flags if name not in wanted]


def _format_of(startup: Startup, path: object) -> ModuleType:
    documents = startup.documents()
    if not isinstance(path, str) or path not in documents:
        message = f"{startup.daemon.id} does not read its settings from {str(path)[:200]}."
        fix = f"Name one that it reads: {', '.join(list(documents)[:5]) or 'it has none'}."
        raise Refusal(Code.BAD_INPUT, message, fix)
    return documents[path]


def set_keys(files: Draft, path: str, file_format: ModuleType, keys: Mapping[str, Any]) -> None:
    data = files.load(path, file_format)
    for key, value in keys.items():
        if value is None:
            tables.discard(data, toml_file.parse_key(str(key)))
        else:
            tables.put(data, toml_file.parse_key(str(key)), value)
    files.save(path, file_format, data, secret=holds_secret(keys))
