"""The audit of Docker's daemon.json, its flags and its certs.d."""

from __future__ import annotations

import difflib
from collections.abc import Iterator

from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding, Refusal
from .._core.names import valid_registry
from .._planning import services
from .._runtimes.docker import daemon_json
from .._runtimes.docker.daemon_json import INSECURE, MIRRORS
from .._runtimes.docker.planner import Docker
from .._runtimes.shared import certs_directory
from . import remedies
from .remedies import Remedy
from .unread_settings import UnreadSetting, registry_directories

_LIKENESS = 0.8


def audit(runtime: Docker) -> Iterator[Finding]:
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
            Code.DOCKER_CONFIG, "error", f"Docker {state}. {refusal.finding.message}", fix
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
        yield _one_place(runtime, key).given_to(
            Finding(Code.DOCKER_CONFIG, "error", message, evidence=evidence)
        )
    for _name, directory in registry_directories(files, runtime.certs_root):
        for certificate, key in certs_directory.client_files(files, directory):
            if key not in files.names(directory):
                message = "Docker fails every pull from a registry whose certs.d has a .cert file with no .key."
                fix = "If it is a CA, give it the suffix .crt. If it is a client certificate, add its key."
                yield Finding(
                    Code.DOCKER_CONFIG, "error", message, fix, f"{directory}/{certificate}"
                )


def _one_place(runtime: Docker, key: str) -> Remedy:
    """Setting any insecure registry again moves both lists into the flags."""
    listed = daemon_json.normalised(INSECURE, runtime.effective(runtime.plan.before, INSECURE))
    name = next((each for each in listed if valid_registry(each) == each), None)
    if key in (INSECURE, MIRRORS) and name:
        return remedies.settle_lists(runtime, name)
    return Remedy(
        f"Keep it in one place, then restart Docker. `systemctl cat {runtime.daemon.id}` shows the flags."
    )


def strays(runtime: Docker) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    for name, directory in registry_directories(files, runtime.certs_root):
        listed = files.names(directory)
        for each in listed if not certs_directory.ca_files(files, directory) else ():
            if each.endswith((".pem", ".cer")):
                reason = "Docker takes only files that end in .crt for CAs."
                yield UnreadSetting(
                    name, reason, f"{directory}/{each}", Remedy("Give it that suffix.")
                )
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
                Remedy("Rename the key, and reload Docker."),
                "warning",
            )
