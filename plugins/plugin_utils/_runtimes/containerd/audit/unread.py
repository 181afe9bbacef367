"""containerd's own registry settings that are not in force: dormant or rejected hosts files, and unread tables."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...._core import names, tables
from ...._core.fixes import Fix
from ...interface.unread_setting import UnreadSetting
from ...shared.certs_directory import registry_directories
from .. import faults, schema
from ..config import REGISTRY
from ..hosts import FIRST_WITH_DEFAULT
from ..planner import Containerd
from ..reading import CONFIG_PATH
from ..usual_files import registry_tables_in
from . import fixes
from .rejected_hosts import rejected_hosts_file

_MISNAMED = ("host.toml", "hosts.yaml", "hosts.yml", "hosts.conf", "hosts", "config.toml")


def unread_settings(runtime: Containerd) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    faults.require_startable(files, runtime.read(files).config)
    yield from _dormant_directories(runtime)
    yield from _unread_tables(runtime)
    yield from _unread_files(runtime)
    for root in runtime.read(files).hosts.roots:
        for name, directory in registry_directories(files, root):
            yield from _in_directory(runtime, name, directory)


def _dormant_directories(runtime: Containerd) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    reading = runtime.read(files)
    roots = dict.fromkeys(
        [*reading.listed_roots, runtime.layout.path(runtime.layout.hosts_directory)]
    )
    for root in (each for each in roots if each not in reading.hosts.roots):
        dormant = [
            each for each in registry_directories(files, root) if not _has_route(runtime, each[0])
        ]
        if dormant:
            reason, fix = _why_dormant(runtime, root)
            yield from (
                UnreadSetting(name, reason, directory, fix, "warning")
                for name, directory in dormant
            )


def _has_route(runtime: Containerd, name: str) -> bool:
    reading = runtime.read(runtime.plan.before)
    in_legacy = name in reading.legacy.mirrors or names.api_host(name) in reading.legacy.tls
    return in_legacy or bool(reading.hosts.own_directory(name))


def _why_dormant(runtime: Containerd, root: str) -> tuple[str, Fix]:
    reading = runtime.read(runtime.plan.before)
    if runtime.version < (1, 5):
        fix = "Put the settings in nodemend_registries and run playbooks/apply.yml, or upgrade containerd."
        return f"containerd does not read {root}: hosts.toml needs 1.5 or later.", (fix)
    if reading.hosts.roots:
        fix = f"Move what is needed to {reading.hosts.roots[0]}."
        return (
            f"containerd does not read {root}, since its `config_path` names another directory.",
            (fix),
        )
    if reading.legacy.is_in_use:
        return f"containerd does not read {root}, since it uses legacy tables.", fixes.MIGRATE
    why = (
        "is a list, which this version takes for one directory"
        if reading.list_is_ignored
        else "is not set"
    )
    usual = (
        runtime.layout.hosts_directory
    )  # MicroK8s spells it with a placeholder, which outlasts a snap revision
    written = usual if runtime.layout.path(usual) == root else root
    fix = fixes.set_config({tables.dotted(schema.spell(2, CONFIG_PATH)): written})
    return f"containerd does not read {root}, since its `config_path` {why}.", fix


def _unread_tables(runtime: Containerd) -> Iterator[UnreadSetting]:
    """The same findings as `faults.ignored_settings` gives, tied to the registries that they are about."""
    config = runtime.read(runtime.plan.before).config
    for ignored in faults.ignored_settings(config, REGISTRY[0]):
        path = ignored.path
        finding = ignored.finding
        for leaf, value in tables.leaves({"plugins": config.documents[path].get("plugins", {})}):
            key = schema.cri_key(leaf) or ()
            is_dropped = key[3:4] == ("tls",) and not (1, 3) <= config.binary < (2,)
            if (
                value
                and len(key) > 3
                and key[0] == REGISTRY[0]
                and (is_dropped or not config.takes_effect(path, leaf))
            ):
                name, place = (
                    names.canonical(names.host_of(key[2])),
                    f"{path}: {tables.dotted(leaf)}",
                )
                yield UnreadSetting(
                    name,
                    finding.message,
                    place,
                    (finding.fix),
                    is_login="auth" in key[3] or "auths" in key,
                )


def _unread_files(runtime: Containerd) -> Iterator[UnreadSetting]:
    files, home = runtime.plan.before, posixpath.dirname(runtime.layout.config)
    if "containerd" not in runtime.layout.config.removesuffix("/config.toml"):
        return  # a directory that it shares with others
    read = {
        found["real"]
        for path in runtime.config_files(files)
        if (found := runtime.plan.snapshot.file(path))
    }
    mentioned = [
        name for path in runtime.config_files(files) for name in registry_tables_in(files, path)
    ]
    configured = {*runtime.configured(files), *mentioned}
    for path in (
        each
        for folder in ("", "/conf.d", "/config.d")
        for each in files.glob(f"{home}{folder}/*.toml")
    ):
        unknown = [name for name in registry_tables_in(files, path) if name not in configured]
        if unknown and (runtime.plan.snapshot.file(path) or {}).get("real") not in read:
            reason = f"Edits to {path} do not count: containerd's settings come from {runtime.layout.config}."
            yield from (UnreadSetting(name, reason, path) for name in unknown)


def _in_directory(runtime: Containerd, name: str, directory: str) -> Iterator[UnreadSetting]:
    files, binary = runtime.plan.before, runtime.version
    listed, used = files.names(directory), runtime.read(files).hosts.directory(name)
    if name == names.EVERY_OTHER and binary < FIRST_WITH_DEFAULT:
        reason = "containerd reads a _default directory only from 1.6.17."
        yield UnreadSetting(
            name, reason, directory, ("Name each registry, or upgrade containerd."), "warning"
        )
    elif used != directory:
        reason = "containerd does not read a registry's directory: it looks under another name, or finds another first."
        fix = f"Move its files to {used or posixpath.dirname(directory) + '/' + name}."
        yield UnreadSetting(name, reason, directory, (fix), "warning")
    elif "hosts.toml" in listed:
        yield from rejected_hosts_file(files, name, directory, binary, is_ours_to_edit=True)
    else:
        for each in listed:
            if files.is_directory(f"{directory}/{each}") and "hosts.toml" in files.names(
                f"{directory}/{each}"
            ):
                reason = "containerd finds settings by a registry's host alone, and never by a project below it."
                yield UnreadSetting(
                    name,
                    reason,
                    f"{directory}/{each}",
                    (f"Move its files to {directory}."),
                    "warning",
                )
            elif each in _MISNAMED or each.endswith(".pem"):
                reason = "A file among a registry's settings has a name that containerd does not look for."
                rename = "Call the settings hosts.toml, and give a CA the suffix .crt."
                yield UnreadSetting(
                    name,
                    reason,
                    f"{directory}/{each}",
                    rename,
                    "warning" if each in _MISNAMED else "note",
                )
