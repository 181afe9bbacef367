"""What a run gives for each server, so that no advice asks for it again."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding, Refusal
from .._core.keyrings import PullSecret
from .._core.registry import Access, Registry, by_host
from .._core.wording import some_of
from .._features.pause_image.wanted import WantedPauseImage
from .._guards.lent_logins import given_secret
from .._planning.plan import Plan
from .._planning.requests import Request
from .._planning.snapshot import NeedMore
from .._runtimes.selection import chosen_runtimes

# What the usual advice for a code asks for, and what is left to say once that has been given.
_ONCE_GIVEN = {
    Code.UNAUTHORIZED: (
        "login",
        "The login that was given for {hosts} does not grant this. "
        "Check its user name and password, and that the account may pull this repository.",
    ),
    Code.RATE_LIMITED: (
        "login",
        "The limit holds with the login that was given for {hosts}. Wait, or use a mirror.",
    ),
    Code.UNTRUSTED_CA: (
        "ca",
        "The CA that was given for {hosts} does not complete the server's chain. "
        "Give the issuer that the evidence names, with any intermediate CA.",
    ),
    Code.CLIENT_CERTIFICATE: (
        "client_cert",
        "The client certificate that was given for {hosts} is not accepted. "
        "Ask whoever runs the registry which CA must sign it.",
    ),
}


@dataclass(frozen=True)
class GivenAccess:
    entries: Sequence[Registry] = ()
    # For each entry, the mirrors whose login the node's runtime will not send.
    unsent_logins: dict[str, list[str]] = field(default_factory=dict)
    pull_secret: PullSecret | None = None

    @classmethod
    def of(cls, plan: Plan, requests: Sequence[Request]) -> GivenAccess:
        entries = [entry for request in requests for entry in _entries_of(request)]
        hosts = by_host(entries)
        unsent = {entry.name: _unsent_logins(plan, entry, hosts) for entry in entries}
        return cls(entries, unsent, given_secret(plan.settings))

    @cached_property
    def _by_host(self) -> dict[str, Access]:
        return by_host(self.entries)

    @cached_property
    def _by_name(self) -> dict[str | None, list[Registry]]:
        """A finding that names no entry may be about any."""
        entries: dict[str | None, list[Registry]] = {None: list(self.entries)}
        for entry in self.entries:
            entries.setdefault(entry.name, []).append(entry)
        return entries

    def fitted(self, finding: Finding) -> Finding:
        """Return the finding with advice that starts from what was given."""
        if finding.code not in _ONCE_GIVEN or finding.fix != finding.code.advice:
            return finding
        setting, advice = _ONCE_GIVEN[finding.code]
        entries = self._by_name.get(finding.entry, [])

        unsent = [host for entry in entries for host in self.unsent_logins[entry.name]]
        if unsent and finding.code == Code.UNAUTHORIZED:
            fix = (
                f"This runtime sends no login to the mirror {some_of(unsent)}. Use a mirror that "
                "is open to the nodes, or leave such nodes out with the entry's `runtimes` list."
            )
            return replace(finding, fix=fix)

        hosts = list(dict.fromkeys(host for entry in entries for host in entry.hosts))
        having = [host for host in hosts if self._by_host[host].given[setting]]
        if not having:
            return self._fitted_to_secret(finding, entries)
        fix = advice.format(hosts=some_of(having))
        lacking = [host for host in hosts if not self._by_host[host].given[setting]]
        if lacking:
            fix += f" If the error is from {some_of(lacking)}: {finding.code.advice}"
        return replace(finding, fix=fix)

    def _fitted_to_secret(self, finding: Finding, entries: list[Registry]) -> Finding:
        secret = self.pull_secret
        is_used = secret and any(secret.covers(entry.proven_name) for entry in entries)
        if not (secret and is_used and finding.code == Code.UNAUTHORIZED):
            return finding
        fix = (
            f"The pull secret {secret.name} does not grant this. "
            "Check its user name and password, and that the account may pull this repository."
        )
        return replace(finding, fix=fix)


def _entries_of(request: Request) -> list[Registry]:
    # Not by the request's class, or every run would have to compile these features.
    wanted = getattr(request, "wanted", None)
    if isinstance(wanted, WantedPauseImage):
        return [wanted.registry]
    return list(getattr(request, "registries", ()))


def _unsent_logins(plan: Plan, entry: Registry, hosts: dict[str, Access]) -> list[str]:
    mirrors = {mirror.host for mirror in entry.mirrors or () if hosts[mirror.host].login}
    if not mirrors or entry.name == names.EVERY_OTHER:
        return []
    unsent = []
    for runtime in chosen_runtimes(plan):
        with suppress(Refusal, NeedMore):
            route = runtime.route(plan.files, entry.name)
            unsent += [each.host for each in route if each.host in mirrors and not each.login]
    return list(dict.fromkeys(unsent))
