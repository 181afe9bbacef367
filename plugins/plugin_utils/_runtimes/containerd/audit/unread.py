"""Registry settings in containerd's own files and directories that are not in force."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...._core import names, tables
from ...._core.findings import Severity
from ...._core.fixes import Fix
from ...._planning.draft import Draft
from ...interface.unread_setting import UnreadSetting
from ...shared.certs_directory import registry_directories
from .. import faults, schema
from ..config import Config
from ..hosts import FIRST_WITH_DEFAULT, Hosts
from ..ignored import ignored_settings
from ..planner import Containerd
from ..reading import Reading
from ..schema import CONFIG_PATH, FIRST_WITH_HOSTS
from ..usual_files import registry_tables_in
from . import fixes
from .rejected_hosts import rejected_hosts_file

_MISNAMED = ("host.toml", "hosts.yaml", "hosts.yml", "hosts.conf", "hosts", "config.toml")


def unread_settings(runtime: Containerd) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    reading = runtime.read(files)
    faults.require_startable(files, reading.config)
    yield from _in_unread_roots(files, reading)
    yield from _in_unread_tables(reading.config)
    yield from _in_unread_files(runtime)
    for root in reading.hosts.roots:
        for name, directory in registry_directories(files, root):
            yield from _in_directory(reading.hosts, name, directory)


def _in_unread_roots(files: Draft, reading: Reading) -> Iterator[UnreadSetting]:
    """Yield each registry that has settings only in a certs.d which containerd does not read."""
    layout = reading.config.layout
    usual_root = layout.path(layout.hosts_directory)
    for root in dict.fromkeys([*reading.listed_roots, usual_root]):
        if root in reading.hosts.roots:
            continue
        reason, fix = _why_root_is_unread(reading, root)
        for name, directory in registry_directories(files, root):
            if not reading.legacy.has_settings_for(name) and not reading.hosts.own_directory(name):
                yield UnreadSetting(name, reason, directory, fix, "warning")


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
    set_config_path = fixes.set_config({fixes.cri_setting(*CONFIG_PATH): written})
    return f"{unread}, since its `config_path` {state}.", set_config_path


def _in_unread_tables(config: Config) -> Iterator[UnreadSetting]:
    """Yield the findings of `ignored_settings` again, tied to the registries they are about."""
    for ignored in ignored_settings(config, "registry"):
        finding = ignored.finding
        for leaf, value in config.plugin_leaves(ignored.path):
            key = schema.cri_key(leaf)  # such as registry.configs.HOST.tls.ca_file
            if not value or not key or key[0] != "registry" or len(key) < 4:
                continue
            is_dropped = key[3] == "tls" and not schema.reads_tls_tables(config.binary)
            if is_dropped or not config.takes_effect(ignored.path, leaf):
                name = names.canonical(names.host_of(key[2]))
                place = f"{ignored.path}: {tables.dotted(leaf)}"
                is_login = "auth" in key[3] or "auths" in key
                yield UnreadSetting(name, finding.message, place, finding.fix, is_login=is_login)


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
            yield UnreadSetting(name, reason, path)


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
        yield UnreadSetting(name, reason, directory, fix, "warning")
    elif "hosts.toml" in listing:
        yield from rejected_hosts_file(files, name, directory, binary, is_ours_to_edit=True)
    else:
        yield from _in_place_of_hosts_toml(files, name, directory)


def _in_place_of_hosts_toml(files: Draft, name: str, directory: str) -> Iterator[UnreadSetting]:
    for file_name in files.names(directory):
        path = f"{directory}/{file_name}"
        if files.is_directory(path) and "hosts.toml" in files.names(path):
            reason = (
                "containerd finds settings by a registry's host alone, "
                "and never by a project below it."
            )
            yield UnreadSetting(name, reason, path, f"Move its files to {directory}.", "warning")
        elif file_name in _MISNAMED or file_name.endswith(".pem"):
            reason = (
                "A file among a registry's settings has a name that containerd does not look for."
            )
            fix = "Call the settings hosts.toml, and give a CA the suffix .crt."
            severity: Severity = "warning" if file_name in _MISNAMED else "note"
            yield UnreadSetting(name, reason, path, fix, severity)
