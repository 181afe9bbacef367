"""Settings that look right and that CRI-O ignores, or that it reads though nobody meant it to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.versions import Version
from ..._planning.draft import Draft
from ..interface.audit import Audit, FileCheck
from ..shared import certs_directory
from ..shared.certs_directory import DOCKER_CERTS
from .config import GLOBAL_AUTH_FILE, INSECURE, PAUSE_AUTH_FILE
from .planner import Crio
from .reading import IGNORES_INSECURE_KEY, Reading
from .registries_conf import SYSTEM_FILE, is_ours, meaning

_LEFTOVER = re.compile(
    r"(~|\.(bak|backup|old|orig|save|swp|tmp|disabled|rpm(new|save|orig)|dpkg-\w+))$"
)
_MIRROR_KEYS = {"location", "insecure", "pull-from-mirror"}
_ENTRY_KEYS = {"prefix", "location", "insecure", "blocked", "mirror", "mirror-by-digest-only"}


class CrioAudit(Audit[Crio]):
    def file_checks(self) -> list[FileCheck]:
        return [FileCheck("the runtime's files", self._file_faults)]

    def borrowed_directories(self) -> list[str]:
        return [DOCKER_CERTS]

    def _file_faults(self) -> Iterator[Finding]:
        runtime = self.runtime
        try:
            reading = runtime.read(self.files)
        except Refusal as refusal:
            yield replace(refusal.finding, restates=refusal.finding)
            return
        yield from _own_config(self.files, reading, runtime.version)
        yield from _unread_files(self.files, reading)
        yield from _entries(reading)
        for host in sorted(reading.certificates.hosts()):
            yield from _certificates(self.files, reading.certificates.directories(host))

        running_image = runtime.stale_sandbox_image()
        if running_image:
            message = "CRI-O is not using the pause image that its files name."
            fix = f"Run `systemctl reload {runtime.daemon.id}`."
            yield Finding(Code.STALE_DAEMON, "warning", message, fix, running_image)


def _ignored(message: str, fix: str, evidence: str) -> Finding:
    return Finding(Code.IGNORED_CONFIG, "warning", message, fix, evidence)


def _own_config(files: Draft, reading: Reading, version: Version) -> Iterator[Finding]:
    config = reading.config
    if leftovers := [path for path in config.drop_ins if _LEFTOVER.search(path)]:
        message = "CRI-O reads every file in its drop-in directory, so what looks like a backup is in force."
        yield Finding(
            Code.CRIO_CONFIG,
            "warning",
            message,
            "Move it out of that directory.",
            ", ".join(leftovers),
        )
    if config.insecure:
        fix = "Name those registries in nodemend_registries, with the transport http or unverified."
        if version >= IGNORES_INSECURE_KEY:
            yield _ignored(f"This CRI-O ignores {INSECURE}.", fix, ", ".join(config.insecure))
        else:
            yield Finding(
                Code.CRIO_CONFIG,
                "note",
                f"CRI-O 1.35 and later ignore {INSECURE}.",
                fix,
                ", ".join(config.insecure),
            )
    if config.lost_on_reload:
        message = "CRI-O's unit gives it settings that it forgets at every reload."
        yield Finding(
            Code.CRIO_CONFIG,
            "warning",
            message,
            "Move them into crio.conf.",
            ", ".join(config.lost_on_reload),
        )
    for key in (GLOBAL_AUTH_FILE, PAUSE_AUTH_FILE):
        if (path := config.get(key)) and files.content(str(path)) is None:
            message = f"{key} names a file that does not exist, and CRI-O looks for those logins nowhere else."
            yield Finding(
                Code.CRIO_CONFIG,
                "warning",
                message,
                "Create the file, or remove the key.",
                str(path),
            )


def _unread_files(files: Draft, reading: Reading) -> Iterator[Finding]:
    conf = reading.conf
    if conf.hides_system_files and (
        files.content(SYSTEM_FILE) is not None or files.names(f"{SYSTEM_FILE}.d")
    ):
        message = f"root has a registries.conf of its own, so CRI-O reads neither {SYSTEM_FILE} nor its drop-ins."
        yield _ignored(message, "Merge it into the system's file, and remove it.", conf.main)
    listed = [
        f"{directory}/{name}" for directory in conf.directories for name in files.names(directory)
    ]
    if unread := [path for path in listed if path.endswith((".toml", ".cfg", ".config"))]:
        yield _ignored(
            "CRI-O reads only the drop-ins whose names end in .conf.",
            "Rename them.",
            ", ".join(unread),
        )


def _entries(reading: Reading) -> Iterator[Finding]:
    for prefix, entries in sorted(reading.conf.entries.items()):
        *earlier, winner = entries
        unknown = winner.table.keys() - _ENTRY_KEYS
        unknown |= {
            key for mirror in winner.table.get("mirror", ()) for key in mirror.keys() - _MIRROR_KEYS
        }
        if unknown:
            evidence = f"{winner.path}: {', '.join(sorted(unknown))}"
            yield _ignored(
                f"The entry for {prefix} has keys that CRI-O ignores.",
                "Check their spelling.",
                evidence,
            )
        lost = [
            each.path
            for each in earlier
            if meaning(each.table).keys() - meaning(winner.table).keys()
        ]
        if lost and not is_ours(winner.path, prefix.partition("/")[0]):
            message = f"A later file replaces the whole entry for {prefix}, and drops some of its settings."
            yield _ignored(
                message, "Keep them all in one entry.", f"{winner.path} replaces {', '.join(lost)}"
            )


def _certificates(files: Draft, directories: list[str]) -> Iterator[Finding]:
    first, *rest = directories
    in_force = certs_directory.read(files, first)
    for directory in rest:
        if any(
            pem not in used
            for pem, used in zip(certs_directory.read(files, directory), in_force, strict=True)
        ):
            message = "CRI-O reads only the first certificate directory that exists for a host."
            yield _ignored(
                message, "Move the certificates into that one.", f"{first} hides {directory}"
            )
    listed = files.names(first)
    if not in_force[0] and (
        unread := [name for name in listed if name.endswith((".pem", ".cer", ".der"))]
    ):
        message = "CRI-O takes only PEM files named *.crt for CAs."
        yield _ignored(message, "Give the registry's entry that `ca`.", f"{first}/{unread[0]}")
    certificates, keys = (
        {name.removesuffix(end) for name in listed if name.endswith(end)}
        for end in (".cert", ".key")
    )
    if certificates != keys:
        message = "A client certificate lacks its key, or a key its certificate, which fails every pull from that host."
        fix = "Give the registry's entry a `client_cert` and `client_key`, or `remove: [client_cert]`."
        yield Finding(
            Code.CLIENT_CERTIFICATE, "error", message, fix, f"{first}/{min(certificates ^ keys)}.*"
        )
