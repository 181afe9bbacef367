"""What an export leaves out, because no variable can express it or because it is not in force."""

from __future__ import annotations

from collections.abc import Iterator

from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.wording import some_of
from .._diagnosis import unread_settings
from .._diagnosis.audits import audit_of
from .._guards.credential_providers import providers_of
from .._planning.units.disruptions import UnreadFiles, UnreadSettings
from .._planning.units.unread_edits import unread_edits
from .._runtimes.interface.runtime import Runtime
from .._runtimes.shared.logins import unexpressed_logins

_BY_HAND = "Set it by other means on a new node that needs it."
_REVIEW = "If it is wanted, put it in force with `diagnose` and `mend`, and export again."


def inexpressible(what: str, evidence: str = "") -> Finding:
    return Finding(
        Code.NOT_EXPORTED, "warning", f"No variable can express {what}.", _BY_HAND, evidence
    )


def not_in_force(what: str, evidence: str = "") -> Finding:
    return Finding(Code.NOT_EXPORTED, "warning", f"Not in force: {what}", _REVIEW, evidence)


def without_effect(name: str) -> Finding:
    message = f"The node has settings for {subject(name)}, and none of them is left to export."
    return Finding(Code.NOT_EXPORTED, "note", message)


def without_mirrors(name: str, expressible: list[str]) -> Finding:
    message = (
        f"No `mirrors` or `fallback` are exported for {subject(name)}, "
        "since a part of its route would be taken for the whole."
    )
    return Finding(Code.NOT_EXPORTED, "warning", message, _BY_HAND, some_of(expressible))


def subject(name: str) -> str:
    """Return a registry's name for a message. A key from a node may hold anything."""
    if name == names.EVERY_OTHER:
        return names.in_words(name)
    return names.valid_registry(names.host_of(name)) or "a registry with an invalid name"


def beyond_routes(runtime: Runtime) -> Iterator[Finding]:
    for what, place in audit_of(runtime).inexpressible():
        yield inexpressible(what, place)
    files = runtime.plan.before
    logins = runtime.kubelet_logins
    for what, place in unexpressed_logins(files, logins) if logins else ():
        yield inexpressible(what, place)
    providers = providers_of(runtime.kubelet, files) if runtime.kubelet else ()
    provider_names = [str(provider.get("name")) for provider in providers]
    if provider_names:
        yield inexpressible("the kubelet's credential providers", some_of(provider_names))


def ignored(runtime: Runtime) -> Iterator[Finding]:
    audit = audit_of(runtime)
    in_use = [daemon.kind for daemon in runtime.plan.chosen]
    places = set()
    for setting in (
        *audit.unread_settings(),
        *unread_settings.in_lookalike_files(runtime),
        *unread_settings.of_other_runtimes(runtime),
    ):
        places.add(setting.place)
        if setting.reader in in_use:
            continue
        what = f"a setting for {subject(setting.registry)}. {setting.reason}"
        yield not_in_force(what, setting.place)
    for host in audit.hosts_with_logins():
        if host != names.api_host(host):
            yield not_in_force(f"a login under {host}, since pulls go to {names.api_host(host)}.")
    for check in audit.file_checks():
        for finding in check.run():
            if finding.code == Code.IGNORED_CONFIG and finding.evidence not in places:
                yield not_in_force(f"some settings. {finding.message}", finding.evidence)


def unread(runtime: Runtime) -> Iterator[Finding]:
    for edit in unread_edits(runtime, "restart"):
        if isinstance(edit, UnreadSettings):
            what = f"an edit that {runtime.name} has not read."
            yield not_in_force(what, some_of(edit.settings))
        elif isinstance(edit, UnreadFiles):
            message = (
                f"Some files are newer than {runtime.name}, which does not show what it has read. "
                "They are exported as they are written."
            )
            fix = "Review them, restart it, and export again."
            yield Finding(Code.NOT_EXPORTED, "warning", message, fix, some_of(edit.paths))
