"""The audit of Docker's daemon.json, its flags and its certs.d."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.fixes import Fix, RunPlaybook
from ..._core.names import valid_registry
from ..._planning import services
from ..._planning.kubelet import DOCKERSHIM
from ..._planning.snapshot import NeedMore
from ..interface.audit import Audit, FileCheck, Lookalike
from ..interface.unread_setting import UnreadSetting
from ..shared import certs_directory
from ..shared.certs_directory import registry_directories
from . import daemon_json
from .daemon_json import INSECURE, MIRRORS
from .planner import Docker
from .usual_files import DAEMON_JSON

_LIKENESS = 0.8


_OPTION_FILES = ("/etc/default/docker", "/etc/sysconfig/docker", "/root/.docker/daemon.json")


class DockerAudit(Audit[Docker]):
    def file_checks(self) -> list[FileCheck]:
        return [FileCheck("Docker's files", lambda: _file_faults(self.runtime))]

    def unread_settings(self) -> Iterable[UnreadSetting]:
        return _unread_settings(self.runtime)

    def cgroup_driver_faults(self, of_runtime: str, of_kubelet: str) -> Iterator[Finding]:
        kubelet = self.runtime.kubelet
        if kubelet and kubelet.endpoint == DOCKERSHIM:
            message = (
                f"The kubelet cannot start: its cgroup driver is {of_kubelet}, "
                f"and Docker's is {of_runtime}."
            )
            fix = f"Set the kubelet's cgroupDriver to {of_runtime}, and restart it."
            yield Finding(Code.CGROUP_DRIVER, "error", message, fix)

    def lookalike_files(self, name: str) -> Iterator[Lookalike]:
        paths = [DAEMON_JSON, *_OPTION_FILES]
        with suppress(NeedMore):  # not worth a look of its own
            paths += self.files.glob("/etc/docker/*.json") + self.files.glob("/etc/docker/*.conf")
        for path in dict.fromkeys(paths):
            yield Lookalike(path, self.runtime.config_path)


def _file_faults(runtime: Docker) -> Iterator[Finding]:
    files, path = runtime.plan.before, runtime.config_path
    state = "would not start again" if runtime.daemon.is_ready else "cannot start"
    try:
        settings = runtime.settings(files)
        daemon_json.require_valid(path, settings)
    except Refusal as refusal:
        if refusal.finding.code != Code.DOCKER_CONFIG:
            raise
        fix = "Correct the file by hand" + (
            "." if runtime.daemon.is_ready else ", then start Docker."
        )
        yield Finding(
            Code.DOCKER_CONFIG,
            "error",
            f"Docker {state}. {refusal.finding.message}",
            fix,
            restates=refusal.finding,
        )
        return
    for key in settings:
        meant = difflib.get_close_matches(key.lower(), (INSECURE, MIRRORS), 1, _LIKENESS)
        if meant and key not in (meant[0], *daemon_json.flags_for(meant[0])):
            message = f"Docker {state}: it rejects unknown keys, and one in {path} is a misspelling of {meant[0]}."
            yield Finding(
                Code.DOCKER_CONFIG,
                "error",
                message,
                "Correct the key, then reload or start Docker.",
                key,
            )
    flags = services.next_flags(files, runtime.daemon)
    for key in daemon_json.conflicts(settings, flags):
        message = f"Docker {state}: {key} is both a key in {path} and a flag of its unit."
        evidence = f"{runtime.daemon.id} passes --{daemon_json.flags_for(key)[0]}"
        yield Finding(Code.DOCKER_CONFIG, "error", message, _one_place(runtime, key), evidence)
    for _name, directory in registry_directories(files, runtime.certs_root):
        for certificate, key in certs_directory.client_files(files, directory):
            if key not in files.names(directory):
                message = "Docker fails every pull from a registry whose certs.d has a .cert file with no .key."
                fix = "If it is a CA, give it the suffix .crt. If it is a client certificate, add its key."
                yield Finding(
                    Code.DOCKER_CONFIG, "error", message, fix, f"{directory}/{certificate}"
                )


def _one_place(runtime: Docker, key: str) -> Fix:
    """Setting any insecure registry again moves both lists into the flags."""
    listed = daemon_json.normalised(INSECURE, runtime.effective(runtime.plan.before, INSECURE))
    name = next((each for each in listed if valid_registry(each) == each), None)
    if key in (INSECURE, MIRRORS) and name:
        # Proofs are off, since the registry is only named to have the lists written again.
        variables = {"registry": name, "transport": "http", "prove": False}
        return RunPlaybook("fix_insecure_registry", variables)
    return f"Keep it in one place, then restart Docker. `systemctl cat {runtime.daemon.id}` shows the flags."


def _unread_settings(runtime: Docker) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    for name, directory in registry_directories(files, runtime.certs_root):
        listed = files.names(directory)
        for each in listed if not certs_directory.ca_files(files, directory) else ():
            if each.endswith((".pem", ".cer")):
                reason = "Docker takes only files that end in .crt for CAs."
                yield UnreadSetting(name, reason, f"{directory}/{each}", ("Give it that suffix."))
    try:
        settings = runtime.settings(files)
    except Refusal:
        return  # the audit reports it
    for key in (INSECURE, MIRRORS):
        singular = daemon_json.flags_for(key)[0]
        value = settings.get(singular) or []
        entries = [
            names.host_of(str(each)) for each in (value if isinstance(value, list) else [value])
        ]
        for name in entries if key == INSECURE else [names.DOCKER_HUB] * bool(entries):
            reason = f"Docker accepts the key {singular} and ignores it. It reads {key}."
            yield UnreadSetting(
                name,
                reason,
                runtime.config_path,
                ("Rename the key, and reload Docker."),
                "warning",
            )
