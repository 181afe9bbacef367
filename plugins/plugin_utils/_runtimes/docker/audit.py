"""The audit of Docker's daemon.json, its flags and its certs.d."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ..._core import names, tables
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.fixes import Fix, RunPlaybook
from ..._core.names import Image
from ..._core.route import Route
from ..._planning.snapshot import NeedMore
from ..interface.audit import Audit, FileCheck, Lookalike
from ..interface.sandbox_setup import SandboxSetup
from ..interface.unread_setting import UnreadSetting
from ..shared import certs_directory
from ..shared.certs_directory import registry_directories
from ..shared.insecure_ranges import parse_range
from ..shared.logins import unexpressed_logins
from . import daemon_json
from .daemon_json import DAEMON_JSON, INSECURE, MIRRORS, REGISTRY_LISTS
from .image_store import reads_hosts_files, reports_containerd_store
from .planner import Docker
from .routes import pull_logins
from .running import RunningDocker
from .sandbox_setup import DockerSandboxSetup

_MISSPELLING_LIKENESS = 0.8
_LOOKALIKE_FILES = (
    DAEMON_JSON,
    "/etc/default/docker",
    "/etc/sysconfig/docker",
    "/root/.docker/daemon.json",
)


class DockerAudit(Audit[Docker]):
    def __init__(self, runtime: Docker) -> None:
        super().__init__(runtime)
        self._settings = runtime.read(self.files)

    def file_checks(self) -> list[FileCheck]:
        return [FileCheck("Docker's files", self._file_faults)]

    def unread_settings(self) -> Iterator[UnreadSetting]:
        yield from self._cas_with_wrong_suffix()
        yield from self._flag_names_as_keys()
        yield from self._unread_hosts_files()

    def inexpressible(self) -> Iterator[tuple[str, str]]:
        for entry in filter(parse_range, self._settings.insecure):
            yield "an insecure range of addresses", entry
        yield from unexpressed_logins(self.files, pull_logins(self.runtime))

    def sandbox_setup(self) -> SandboxSetup:
        return DockerSandboxSetup(self.runtime)

    def restated_edits(self) -> dict[str, object]:
        values = RunningDocker(self.runtime, set()).unread_values()
        return {"docker_daemon": values} if values else {}

    def route_as_taken(self, name: str, image: Image | None, route: Route) -> Route:
        """With its own image store, Docker reads no directory of certs.d for Docker Hub itself."""
        if name != names.DOCKER_HUB or reports_containerd_store(self.runtime.daemon):
            return route
        return tuple(replace(each, ca="") if each.serves(name) else each for each in route)

    def lookalike_files(self, name: str) -> Iterator[Lookalike]:
        paths = list(_LOOKALIKE_FILES)
        with suppress(NeedMore):  # not worth a look of its own
            paths += self.files.glob("/etc/docker/*.json") + self.files.glob("/etc/docker/*.conf")
        for path in dict.fromkeys(paths):
            yield Lookalike(path, self._settings.path)

    # Faults that stop Docker, or its pulls

    def _file_faults(self) -> Iterator[Finding]:
        try:
            daemon_json.require_valid(self._settings.path, self._settings.stated)
        except Refusal as refusal:
            if refusal.finding.code != Code.DOCKER_CONFIG:
                raise
            yield self._unusable_file(refusal.finding)
            return
        yield from self._misspelt_keys()
        yield from self._keys_that_are_also_flags()

    @property
    def _does_not_start(self) -> str:
        if self.runtime.daemon.is_ready:
            return "Docker would not start again"
        return "Docker cannot start"

    def _unusable_file(self, cause: Finding) -> Finding:
        message = f"{self._does_not_start}. {cause.message}"
        if self.runtime.daemon.is_ready:
            fix = "Correct the file by hand."
        else:
            fix = "Correct the file by hand, then start Docker."
        return Finding(Code.DOCKER_CONFIG, "error", message, fix, restates=cause)

    def _misspelt_keys(self) -> Iterator[Finding]:
        for key in self._settings.stated:
            meant_key = _key_meant_by(key)
            if meant_key is None:
                continue
            message = (
                f"{self._does_not_start}: it rejects unknown keys, "
                f"and one in {self._settings.path} is a misspelling of {meant_key}."
            )
            fix = "Correct the key, then reload or start Docker."
            yield Finding(Code.DOCKER_CONFIG, "error", message, fix, key)

    def _keys_that_are_also_flags(self) -> Iterator[Finding]:
        for key in daemon_json.conflicts(self._settings.stated, self._settings.flags):
            message = (
                f"{self._does_not_start}: "
                f"{key} is both a key in {self._settings.path} and a flag of its unit."
            )
            evidence = f"{self.runtime.daemon.id} passes --{daemon_json.flag_name(key)}"
            yield Finding(Code.DOCKER_CONFIG, "error", message, self._conflict_fix(key), evidence)

    def _conflict_fix(self, key: str) -> Fix:
        registries = [
            name for name in self._settings.insecure if names.valid_registry(name) == name
        ]
        if key in REGISTRY_LISTS and registries:
            # Setting any insecure registry again moves both lists into the flags. It is named only
            # for that, so proofs are off.
            variables = {"registry": registries[0], "transport": "http", "prove": False}
            return RunPlaybook("fix_insecure_registry", variables)
        return (
            "Keep it in one place, then restart Docker. "
            f"`systemctl cat {self.runtime.daemon.id}` shows the flags."
        )

    # Settings that Docker does not read

    def _cas_with_wrong_suffix(self) -> Iterator[UnreadSetting]:
        reason = "Docker takes only files that end in .crt for CAs."
        for name, directory in registry_directories(self.files, self._settings.certs_root):
            if certs_directory.ca_files(self.files, directory):
                continue
            for file_name in self.files.names(directory):
                if file_name.endswith((".pem", ".cer")):
                    path = f"{directory}/{file_name}"
                    yield UnreadSetting(name, reason, path, "Give it that suffix.")

    def _unread_hosts_files(self) -> Iterator[UnreadSetting]:
        reason = "Docker reads hosts.toml only from version 28, with the containerd image store."
        for name, directory in registry_directories(self.files, self._settings.certs_root):
            if "hosts.toml" in self.files.names(directory) and not reads_hosts_files(
                self._settings
            ):
                path = f"{directory}/hosts.toml"
                yield UnreadSetting(name, reason, path, source=path)

    def _flag_names_as_keys(self) -> Iterator[UnreadSetting]:
        try:
            stated = self._settings.stated
        except Refusal:
            return  # the file check reports it
        for entry in tables.as_list(stated.get(daemon_json.flag_name(INSECURE))):
            yield self._under_flag_name(names.host_of(str(entry)), INSECURE)
        if stated.get(daemon_json.flag_name(MIRRORS)):
            yield self._under_flag_name(names.DOCKER_HUB, MIRRORS)

    def _under_flag_name(self, registry: str, key: str) -> UnreadSetting:
        flag = daemon_json.flag_name(key)
        reason = f"Docker accepts the key {flag} and ignores it. It reads {key}."
        fix = "Rename the key, and reload Docker."
        path = self._settings.path
        return UnreadSetting(registry, reason, path, fix, "warning", source=path)


def _key_meant_by(key: str) -> str | None:
    """Return the registry list of which this key is a misspelling, if it is one."""
    matches = difflib.get_close_matches(
        key.lower(), REGISTRY_LISTS, n=1, cutoff=_MISSPELLING_LIKENESS
    )
    if not matches:
        return None
    meant_key = matches[0]
    if key in (meant_key, daemon_json.flag_name(meant_key)):
        return None  # Docker accepts both
    return meant_key
