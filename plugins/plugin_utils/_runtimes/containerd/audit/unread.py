"""Registry settings in containerd's own files and directories that are not in force."""

from __future__ import annotations

import itertools
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...._core import names, tables
from ...._core.findings import Severity
from ...._core.fixes import Fix, RunPlaybook
from ...._core.tables import Key
from ...._planning.draft import Draft
from ...interface.unread_setting import UnreadSetting
from ...interface.written import misread_key, registry_meant_by
from ...shared.certs_directory import registry_directories
from .. import faults, schema
from ..config import Config
from ..hosts import FIRST_WITH_DEFAULT, Hosts
from ..ignored import IgnoredSettings, ignored_settings
from ..planner import Containerd
from ..reading import Reading
from ..schema import CONFIG_PATH, FIRST_WITH_HOSTS
from ..usual_files import registry_tables_in
from . import entries, fixes
from .rejected_hosts import rejected_hosts_file, route_as_meant
from .voided import config_path_fix, restating_fix

_SETTINGS_SUFFIXES = (".toml", ".tml", ".yaml", ".yml", ".conf", ".toml.txt")
_MISNAMED_ROOTS = ("cert.d", "certs", "certsd", "hosts.d", "registry", "registries.d")
_NO_PLUGIN = "containerd ignores a registry's table that is not below its CRI plugin's."


def unread_settings(runtime: Containerd) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    reading = runtime.read(files)
    faults.require_startable(files, reading.config)
    yield from _in_unread_roots(runtime, reading)
    yield from _in_unread_tables(reading.config)
    yield from _under_unknown_names(reading.config)
    yield from _in_unread_files(runtime)
    for root in reading.hosts.roots:
        for name, directory in registry_directories(files, root):
            yield from _in_directory(reading.hosts, name, directory)


def _in_unread_roots(runtime: Containerd, reading: Reading) -> Iterator[UnreadSetting]:
    """Yield each registry that has settings only in a certs.d which containerd does not read."""
    files = runtime.plan.before
    layout = reading.config.layout
    voided = _voided_roots(reading.config)
    usual_root = layout.path(layout.hosts_directory)
    misnamed = [f"{posixpath.dirname(usual_root)}/{name}" for name in _MISNAMED_ROOTS]
    for root in dict.fromkeys([*reading.listed_roots, *voided, usual_root, *misnamed]):
        if root in reading.hosts.roots:
            continue
        if not files.names(root):
            continue
        reason, fix = _why_root_is_unread(reading, root)
        restating = None
        if root in voided and not reading.config.get(CONFIG_PATH):
            ignored = voided[root]
            reason = (
                f"containerd does not read {root}, since it ignores the `config_path` "
                f"in {ignored.path}: {ignored.why.value}{ignored.culprit}."
            )
            restating = restating_fix(runtime, reading)
        for name, directory in registry_directories(files, root):
            if reading.legacy.has_settings_for(name) or reading.hosts.own_directory(name):
                continue
            source = f"{directory}/hosts.toml"
            setting = UnreadSetting(name, reason, directory, restating or fix, "warning")
            if root in misnamed and root not in (*reading.listed_roots, *voided):
                # Such a directory may just as well hold certificates that a setting names.
                if "hosts.toml" in files.names(directory):
                    yield _in_misnamed_root(setting, root, source)
            elif isinstance(setting.fix, RunPlaybook) and not reading.legacy.is_in_use:
                yield replace(setting, is_decisive=True)
            else:
                yield replace(setting, source=source)


def _in_misnamed_root(setting: UnreadSetting, root: str, source: str) -> UnreadSetting:
    reason = f"containerd does not read {root}, since its `config_path` does not name it."
    fix = "Move what is needed to the directory that `config_path` names."
    return replace(setting, reason=reason, fix=fix, source=source)


def _voided_roots(config: Config) -> dict[str, IgnoredSettings]:
    """Return the directories that only an ignored `config_path` names."""
    roots = {}
    for ignored in ignored_settings(config, "registry"):
        for leaf, value in config.plugin_leaves(ignored.path):
            is_config_path = schema.cri_key(leaf) == CONFIG_PATH and leaf in ignored.leaves
            if is_config_path and config.binary >= FIRST_WITH_HOSTS:
                roots[config.layout.path(str(value).partition(":")[0])] = ignored
    return roots


def _why_root_is_unread(reading: Reading, root: str) -> tuple[str, Fix]:
    layout = reading.config.layout
    unread = f"containerd does not read {root}"
    if layout.binary < FIRST_WITH_HOSTS:
        fix = (
            "Put the settings in nodemend_registries and run playbooks/apply.yml, "
            "or upgrade containerd."
        )
        return f"{unread}: hosts.toml needs 1.5 or later.", fix
    if reading.hosts.roots:
        fix = f"Move what is needed to {reading.hosts.roots[0]}."
        return f"{unread}, since its `config_path` names another directory.", fix
    if reading.legacy.is_in_use:
        return f"{unread}, since it uses legacy tables.", fixes.MIGRATE

    state = "is not set"
    if reading.list_is_ignored:
        state = "is a list, which this version takes for one directory"
    written = root
    if layout.path(layout.hosts_directory) == root:
        # MicroK8s spells it with a placeholder, which outlasts a snap revision.
        written = layout.hosts_directory
    return f"{unread}, since its `config_path` {state}.", config_path_fix(reading, written)


def _in_unread_tables(config: Config) -> Iterator[UnreadSetting]:
    """Yield the findings of `ignored_settings` again, tied to the registries they are about."""
    for ignored in ignored_settings(config, "registry"):
        finding = ignored.finding
        for leaf, value in config.plugin_leaves(ignored.path):
            key = schema.cri_key(leaf)
            if not value or not key or not schema.is_of_one_registry(key):
                continue
            is_dropped = key[3] == "tls" and not schema.reads_tls_tables(config.binary)
            if is_dropped or not config.takes_effect(ignored.path, leaf):
                yield UnreadSetting(
                    _registry_of(key),
                    finding.message,
                    f"{ignored.path}: {tables.dotted(leaf)}{ignored.culprit}",
                    finding.fix,
                    "warning",
                    is_login=any(part in ("auth", "auths") for part in key),
                    source=ignored.path,
                )


def _registry_of(key: Key) -> str:
    """Return the registry that a key was meant for, even if its name lacks the quotes."""
    parts = itertools.takewhile(lambda part: part not in ("tls", "auth"), key[3:-1])
    return registry_meant_by(".".join([key[2], *parts]))


def _under_unknown_names(config: Config) -> Iterator[UnreadSetting]:
    """Yield the registries' tables that containerd takes in, and that no pull ever finds."""
    for path, document in config.documents.items():
        for leaf, value in tables.leaves(document):
            start = _start_of_registry_table(leaf)
            if not value or start is None:
                continue
            key = leaf[start:]
            is_in_cri = schema.cri_key(leaf) == key
            if is_in_cri and not config.takes_effect(path, leaf):
                continue
            reason = misread_key(key[1], key[2], _registry_of(key)) if is_in_cri else _NO_PLUGIN
            if reason:
                yield UnreadSetting(
                    _registry_of(key),
                    reason,
                    f"{path}: {tables.dotted(leaf)}",
                    "Correct the table's name, and restart containerd.",
                    "note" if is_in_cri and key[2] in names.DOCKER_HUB_ALIASES else "warning",
                    is_login="auth" in key,
                    source=path,
                )


def _start_of_registry_table(leaf: Key) -> int | None:
    for index in range(len(leaf) - 3):
        if leaf[index] == "registry" and leaf[index + 1] in ("mirrors", "configs"):
            return index
    return None


def _in_unread_files(runtime: Containerd) -> Iterator[UnreadSetting]:
    """Yield each registry that has tables only in a file near config.toml that is not imported."""
    files = runtime.plan.before
    config_toml = runtime.layout.config
    if "containerd" not in config_toml.removesuffix("/config.toml"):
        return  # a directory that it shares with others

    real_paths_read = set()
    mentioned = set()
    for path in runtime.config_files(files):
        file = runtime.plan.snapshot.file(path)
        if file:
            real_paths_read.add(file["real"])
        mentioned.update(registry_tables_in(files, path))
    mentioned |= runtime.configured(files)

    for path in _toml_files_near(files, config_toml):
        unmentioned = [name for name in registry_tables_in(files, path) if name not in mentioned]
        if not unmentioned:
            continue
        file = runtime.plan.snapshot.file(path)
        if file and file["real"] in real_paths_read:
            continue
        reason = f"Edits to {path} do not count: containerd's settings come from {config_toml}."
        for name in unmentioned:
            yield UnreadSetting(name, reason, path, source=path)


def _toml_files_near(files: Draft, config_toml: str) -> Iterator[str]:
    home = posixpath.dirname(config_toml)
    for directory in (home, f"{home}/conf.d", f"{home}/config.d"):
        yield from files.glob(f"{directory}/*.toml")


def _in_directory(hosts: Hosts, name: str, directory: str) -> Iterator[UnreadSetting]:
    """Yield what is wrong with a registry's directory below `config_path`."""
    files = hosts.files
    binary = hosts.layout.binary
    listing = files.names(directory)
    directory_in_use = hosts.directory(name)
    if name == names.EVERY_OTHER and binary < FIRST_WITH_DEFAULT:
        reason = "containerd reads a _default directory only from 1.6.17."
        fix = "Name each registry, or upgrade containerd."
        yield UnreadSetting(name, reason, directory, fix, "warning")
    elif directory_in_use != directory:
        reason = (
            "containerd does not read a registry's directory: "
            "it looks under another name, or finds another first."
        )
        proper_directory = directory_in_use or f"{posixpath.dirname(directory)}/{name}"
        fix = f"Move its files to {proper_directory}."
        source = f"{directory}/hosts.toml"
        woken = partial(route_as_meant, files, name, directory, hosts.layout)
        yield UnreadSetting(
            name, reason, directory, fix, "warning", source=source, woken_route=woken
        )
    elif "hosts.toml" in listing:
        yield from rejected_hosts_file(files, name, directory, hosts.layout, is_ours_to_edit=True)
        yield from entries.unnamed_ca(files, name, hosts.in_force(name))
    else:
        yield from _in_place_of_hosts_toml(hosts, name, directory)


def _in_place_of_hosts_toml(hosts: Hosts, name: str, directory: str) -> Iterator[UnreadSetting]:
    files = hosts.files
    for file_name in files.names(directory):
        path = f"{directory}/{file_name}"
        if files.is_directory(path) and "hosts.toml" in files.names(path):
            reason = (
                "containerd finds settings by a registry's host alone, "
                "and never by a project below it."
            )
            fix = f"Move its files to {directory}."
            woken = partial(route_as_meant, files, name, path, hosts.layout)
            yield UnreadSetting(
                name, reason, path, fix, "warning", source=f"{path}/hosts.toml", woken_route=woken
            )
        elif _is_misnamed(file_name) or file_name.endswith(".pem"):
            reason = (
                "A file among a registry's settings has a name that containerd does not look for."
            )
            fix = "Call the settings hosts.toml, and give a CA the suffix .crt."
            severity: Severity = "warning" if _is_misnamed(file_name) else "note"
            yield UnreadSetting(name, reason, path, fix, severity, source=path)


def _is_misnamed(file_name: str) -> bool:
    return file_name == "hosts" or file_name.endswith(_SETTINGS_SUFFIXES)
