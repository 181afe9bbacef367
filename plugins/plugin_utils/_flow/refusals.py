"""Finding every reason to refuse a plan, since planning itself stops at the first.

Whatever is refused is left out, and the rest is planned again as in check mode.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from .._core.catalogue import Code
from .._core.findings import Finding, NotApplicable, Refusal
from .._core.registry import Access, Registry, by_host
from .._features.ca_trust.change import CaTrust
from .._features.pause_image.change import PauseImage
from .._features.registries.change import Registries
from .._features.wanted_state import variable_of
from .._planning.plan import Plan
from .._planning.requests import Change
from .given_access import GivenAccess
from .planner import fill_plan

_MOST_ROUNDS = 20
_MOST_TRIED_ALONE = 100


def all_reasons(refused: Plan, changes: Sequence[Change], first: Refusal) -> list[Finding]:
    """Return the reasons, each naming its entry. Raise NeedMore for another look at the node."""
    reasons: list[Finding] = []
    earlier: set[Finding] = set()
    is_one_of_several = len(changes) > 1
    lacks_cas = False
    plan = refused
    refusal: Refusal | None = first
    for _round in range(_MOST_ROUNDS):
        if refusal is None:
            break
        culprit = refusal.request
        findings = refusal.findings
        if isinstance(culprit, Registries):
            findings = _with_entries(refused, culprit, findings)
        given = GivenAccess.of(plan, changes)
        for finding in findings:
            # A CA that has been left out is no fault of the servers that it signed.
            may_follow = lacks_cas and finding.code == Code.UNTRUSTED_CA
            # A broken file stops each change that reads it.
            is_told = finding in earlier and not finding.entry
            if not may_follow and not is_told:
                reasons.append(_named(given.fitted(finding), culprit, is_one_of_several))
        earlier.update(findings)
        if not isinstance(culprit, Change):
            break
        lacks_cas = lacks_cas or isinstance(culprit, CaTrust)
        changes = list(_without(changes, culprit, findings))
        plan = _fresh(refused)
        refusal = _refusal_of(plan, changes)
    return list(dict.fromkeys(reasons))


def _fresh(refused: Plan) -> Plan:
    return Plan(refused.snapshot, replace(refused.settings, check_mode=True))


def _refusal_of(plan: Plan, changes: Sequence[Change]) -> Refusal | None:
    if not changes:
        return None
    try:
        fill_plan(plan, changes)
    except NotApplicable:
        return None
    except Refusal as refusal:
        return refusal
    return None


def _with_entries(refused: Plan, change: Registries, findings: list[Finding]) -> list[Finding]:
    """A runtime takes the whole list at once, so try each entry alone to see which it refuses."""
    if findings[0].entry:
        return findings
    entries = change.registries[:_MOST_TRIED_ALONE]
    of_entries = []
    for entry in entries:
        try:
            _only(change, [entry]).edit(_fresh(refused))
        except NotApplicable:
            continue
        except Refusal as refusal:
            of_entries += [replace(finding, entry=entry.name) for finding in refusal.findings]

    is_of_any_entry = of_entries == findings[:1] * len(entries)
    if findings[0] not in of_entries or (is_of_any_entry and findings[0].code != Code.UNSUPPORTED):
        return findings
    return of_entries


def _only(change: Registries, entries: list[Registry]) -> Registries:
    narrowed = copy.copy(change)
    narrowed.registries = entries
    return narrowed


def _without(
    changes: Sequence[Change], culprit: Change, findings: list[Finding]
) -> Iterator[Change]:
    """Yield what is left without the refused part, and without whatever relies on that."""
    lost: list[Registry] = []
    if isinstance(culprit, Registries):
        names = {finding.entry for finding in findings}
        lost = [entry for entry in culprit.registries if entry.name in names or None in names]
    lost_access = by_host(lost)
    lost_hosts = lost_access.keys() | {entry.name for entry in lost}
    lost_entries = set(lost)

    for change in changes:
        if isinstance(change, PauseImage) and change.wanted.name.registry in lost_hosts:
            continue
        if change is not culprit:
            yield change
        elif isinstance(change, Registries):
            kept = [
                entry
                for entry in change.registries
                if entry not in lost_entries and not _relies_on(entry, lost_access)
            ]
            if kept:
                yield _only(change, kept)


def _relies_on(entry: Registry, given: Mapping[str, Access]) -> bool:
    """A mirror takes its host's CA and login from any entry that gives them."""
    return any(
        given[mirror.host].changes_tls or given[mirror.host].login
        for mirror in entry.mirrors or ()
        if mirror.host in given
    )


def _named(finding: Finding, culprit: object, is_one_of_several: bool) -> Finding:
    if isinstance(culprit, Registries) and finding.entry:
        return finding.said_of(finding.entry)
    variable = variable_of(culprit) if isinstance(culprit, Change) else None
    if variable and is_one_of_several:
        return finding.said_of(variable)
    return finding
