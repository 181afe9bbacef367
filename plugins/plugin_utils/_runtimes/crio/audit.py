"""Settings that look right and that CRI-O ignores, or that it reads though nobody meant it to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.fixes import RunPlaybook
from ..._core.versions import Version
from ..._planning.draft import Draft
from ..interface.audit import Audit, FileCheck
from ..interface.sandbox_setup import SandboxSetup
from ..interface.unread_setting import UnreadSetting
from ..interface.written import Written
from ..shared import certs_directory
from ..shared.certs_directory import DOCKER_CERTS
from .config import GLOBAL_AUTH_FILE, INSECURE, PAUSE_AUTH_FILE, Config
from .inexpressible import inexpressible
from .planner import Crio
from .registries_conf import SYSTEM_FILE, Entry, RegistriesConf
from .registries_file import without_defaults
from .sandbox_setup import CrioSandboxSetup
from .settings import FIRST_TO_IGNORE_INSECURE_LIST
from .written import read_into

_BACKUP_SUFFIX = re.compile(
    r"(~|\.(bak|backup|old|orig|save|swp|tmp|disabled|rpm(new|save|orig)|dpkg-\w+))$"
)
_ONLY_CONF = "CRI-O reads only the drop-ins whose names end in .conf."
_NO_INSECURE_LIST = f"This CRI-O ignores {INSECURE}."
_MIRROR_KEYS = {"location", "insecure", "pull-from-mirror"}
_ENTRY_KEYS = {"prefix", "location", "insecure", "blocked", "mirror", "mirror-by-digest-only"}


class CrioAudit(Audit[Crio]):
    def file_checks(self) -> list[FileCheck]:
        return [FileCheck("the runtime's files", self._file_faults)]

    def sandbox_setup(self) -> SandboxSetup:
        return CrioSandboxSetup(self.files, self.runtime.read(self.files).config)

    def inexpressible(self) -> Iterator[tuple[str, str]]:
        return inexpressible(self.files, self.runtime.read(self.files))

    def borrowed_directories(self) -> list[str]:
        return [DOCKER_CERTS]

    def unread_settings(self) -> Iterator[UnreadSetting]:
        settings = self.runtime.read(self.files)
        reasons = dict.fromkeys(
            _misnamed_drop_ins(self.files, settings.registries_conf), _ONLY_CONF
        )
        if settings.config.insecure and self.runtime.version >= FIRST_TO_IGNORE_INSECURE_LIST:
            reasons |= dict.fromkeys(self.runtime.config_files(self.files), _NO_INSECURE_LIST)
        for path, reason in reasons.items():
            text = self.files.text_if_readable(path)
            written = Written()
            if reason == _ONLY_CONF or INSECURE in text:
                read_into(written, text)
            for name in written.registries:
                yield UnreadSetting(name, reason, path, source=path)

        for host in sorted(settings.certificates.hosts()):
            in_force, *hidden = settings.certificates.directories(host)
            for finding in (
                *_hidden_certificates(self.files, in_force, hidden),
                *_cas_with_wrong_suffix(self.files, in_force),
            ):
                yield UnreadSetting(host, finding.message, finding.evidence, finding.fix)

    def _file_faults(self) -> Iterator[Finding]:
        files = self.files
        try:
            settings = self.runtime.read(files)
        except Refusal as refusal:
            yield replace(refusal.finding, restates=refusal.finding)
            return

        yield from _backups_in_force(settings.config)
        yield from _insecure_list(settings.config, self.runtime.version)
        yield from _settings_lost_on_reload(settings.config)
        yield from _missing_login_files(files, settings.config)

        yield from _hidden_system_files(files, settings.registries_conf)
        yield from _drop_ins_with_wrong_suffix(files, settings.registries_conf)
        for prefix, entries in sorted(settings.registries_conf.entries.items()):
            *replaced, winner = entries
            yield from _unknown_keys(prefix, winner)
            yield from _dropped_settings(prefix, winner, replaced)

        for host in sorted(settings.certificates.hosts()):
            in_force, *hidden = settings.certificates.directories(host)
            yield from _hidden_certificates(files, in_force, hidden)
            yield from _cas_with_wrong_suffix(files, in_force)
            yield from _unpaired_client_files(files, in_force)

        running_image = self.runtime.stale_sandbox_image()
        if running_image:
            message = "CRI-O is not using the pause image that its files name."
            fix = RunPlaybook("fix_pause_image", {"pause_image": self.runtime.sandbox_image(files)})
            yield Finding(Code.STALE_DAEMON, "warning", message, fix, running_image)


def _ignored(message: str, fix: str, evidence: str) -> Finding:
    return Finding(Code.IGNORED_CONFIG, "warning", message, fix, evidence)


# crio.conf and the unit


def _backups_in_force(config: Config) -> Iterator[Finding]:
    backups = [path for path in config.drop_ins if _BACKUP_SUFFIX.search(path)]
    if backups:
        message = (
            "CRI-O reads every file in its drop-in directory, "
            "so what looks like a backup is in force."
        )
        fix = "Move it out of that directory."
        yield Finding(Code.CRIO_CONFIG, "warning", message, fix, ", ".join(backups))


def _insecure_list(config: Config, version: Version) -> Iterator[Finding]:
    if not config.insecure:
        return
    fix = "Name those registries in nodemend_registries, with the transport http or unverified."
    evidence = ", ".join(config.insecure)
    if version >= FIRST_TO_IGNORE_INSECURE_LIST:
        yield _ignored(_NO_INSECURE_LIST, fix, evidence)
    else:
        message = f"CRI-O 1.35 and later ignore {INSECURE}."
        yield Finding(Code.CRIO_CONFIG, "note", message, fix, evidence)


def _settings_lost_on_reload(config: Config) -> Iterator[Finding]:
    if config.lost_on_reload:
        message = "CRI-O's unit gives it settings that it forgets at every reload."
        evidence = ", ".join(config.lost_on_reload)
        yield Finding(Code.CRIO_CONFIG, "warning", message, "Move them into crio.conf.", evidence)


def _missing_login_files(files: Draft, config: Config) -> Iterator[Finding]:
    for key in (GLOBAL_AUTH_FILE, PAUSE_AUTH_FILE):
        path = str(config.get(key) or "")
        if path and files.content(path) is None:
            message = (
                f"{key} names a file that does not exist, "
                "and CRI-O looks for those logins nowhere else."
            )
            fix = "Create the file, or remove the key."
            yield Finding(Code.CRIO_CONFIG, "warning", message, fix, path)


# registries.conf


def _hidden_system_files(files: Draft, conf: RegistriesConf) -> Iterator[Finding]:
    if not conf.hides_system_files:
        return
    if files.content(SYSTEM_FILE) is not None or files.names(f"{SYSTEM_FILE}.d"):
        message = (
            "root has a registries.conf of its own, "
            f"so CRI-O reads neither {SYSTEM_FILE} nor its drop-ins."
        )
        yield _ignored(message, "Merge it into the system's file, and remove it.", conf.main)


def _misnamed_drop_ins(files: Draft, conf: RegistriesConf) -> list[str]:
    paths = []
    for directory in conf.directories:
        for name in files.names(directory):
            if name.endswith((".toml", ".cfg", ".config")):
                paths.append(f"{directory}/{name}")
    return paths


def _drop_ins_with_wrong_suffix(files: Draft, conf: RegistriesConf) -> Iterator[Finding]:
    paths = _misnamed_drop_ins(files, conf)
    if paths:
        yield _ignored(_ONLY_CONF, "Rename them.", ", ".join(paths))


def _unknown_keys(prefix: str, entry: Entry) -> Iterator[Finding]:
    unknown = entry.table.keys() - _ENTRY_KEYS
    for mirror in entry.table.get("mirror", ()):
        unknown |= mirror.keys() - _MIRROR_KEYS
    if unknown:
        message = f"The entry for {prefix} has keys that CRI-O ignores."
        evidence = f"{entry.path}: {', '.join(sorted(unknown))}"
        yield _ignored(message, "Check their spelling.", evidence)


def _dropped_settings(prefix: str, winner: Entry, replaced: list[Entry]) -> Iterator[Finding]:
    registry, _slash, _path = prefix.partition("/")
    if winner.is_ours_for(registry):
        return
    kept_keys = without_defaults(winner.table).keys()
    paths = [entry.path for entry in replaced if without_defaults(entry.table).keys() - kept_keys]
    if paths:
        message = (
            f"A later file replaces the whole entry for {prefix}, and drops some of its settings."
        )
        evidence = f"{winner.path} replaces {', '.join(paths)}"
        yield _ignored(message, "Keep them all in one entry.", evidence)


# certs.d


def _hidden_certificates(files: Draft, in_force: str, hidden: list[str]) -> Iterator[Finding]:
    used = certs_directory.read(files, in_force)
    for directory in hidden:
        unused = certs_directory.read(files, directory)
        if unused.ca not in used.ca or unused.client not in used.client:
            message = "CRI-O reads only the first certificate directory that exists for a host."
            evidence = f"{in_force} hides {directory}"
            yield _ignored(message, "Move the certificates into that one.", evidence)


def _cas_with_wrong_suffix(files: Draft, directory: str) -> Iterator[Finding]:
    unread = [name for name in files.names(directory) if name.endswith((".pem", ".cer", ".der"))]
    if unread and not certs_directory.read(files, directory).ca:
        message = "CRI-O takes only PEM files named *.crt for CAs."
        yield _ignored(message, "Give the registry's entry that `ca`.", f"{directory}/{unread[0]}")


def _unpaired_client_files(files: Draft, directory: str) -> Iterator[Finding]:
    file_names = files.names(directory)
    certificates = {name.removesuffix(".cert") for name in file_names if name.endswith(".cert")}
    keys = {name.removesuffix(".key") for name in file_names if name.endswith(".key")}
    unpaired = certificates ^ keys
    if unpaired:
        message = (
            "A client certificate lacks its key, or a key its certificate, "
            "which fails every pull from that host."
        )
        fix = (
            "Give the registry's entry a `client_cert` and `client_key`, "
            "or `remove: [client_cert]`."
        )
        evidence = f"{directory}/{min(unpaired)}.*"
        yield Finding(Code.CLIENT_CERTIFICATE, "error", message, fix, evidence)
