"""Joining a node's remedies into the changes of one transaction."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from .._core.catalogue import Code
from .._core.findings import Refusal
from .._core.fixes import RunPlaybook
from .._core.registry import Registry
from .._core.tables import as_list
from .._features.ca_trust.change import CaTrust
from .._features.registries.change import Registries
from .._features.wanted_state import in_editing_order
from .._planning.requests import Request
from .supplies import server_of
from .vocabulary import is_wanted_state, wishes

# Returns what the run's own playbook would make of it.
RequestReader = Callable[[RunPlaybook], list[Request]]

_LISTS_OF_ENTRIES = ("preload", "no_proxy")
_PROOFS = ("image",)  # any one will do


def requests_for(runs: Sequence[RunPlaybook], read_requests: RequestReader) -> list[Request]:
    """Raise Refusal if two of the runs contradict each other."""
    by_subject: dict[object, RunPlaybook] = {}
    for run in sorted(runs, key=is_wanted_state, reverse=True):
        subject = _subject(run)
        earlier = by_subject[subject].variables if subject in by_subject else {}
        by_subject[subject] = RunPlaybook(run.playbook, _joined(earlier, wishes(run)))

    requests = [request for run in by_subject.values() for request in read_requests(run)]
    return in_editing_order(_with_one_of_each_list(requests))


def _subject(run: RunPlaybook) -> object:
    if run.playbook in ("fix_insecure_registry", "fix_ca_trust"):
        return run.playbook, server_of(run) or str(run)
    return run.playbook, is_wanted_state(run)


def _joined(first: Mapping[str, object], second: Mapping[str, object]) -> dict[str, object]:
    joined = dict(first)
    for key, value in second.items():
        earlier = joined.setdefault(key, value)
        if earlier == value or key in _PROOFS:
            continue
        if isinstance(earlier, dict) and isinstance(value, dict):
            joined[key] = _joined(earlier, value)
        elif key == "registries":
            joined[key] = _joined_by_name([*as_list(earlier), *as_list(value)])
        elif key in _LISTS_OF_ENTRIES:
            entries = as_list(earlier)
            joined[key] = entries + [entry for entry in as_list(value) if entry not in entries]
        else:
            message = f"Another remedy for this node says something else about {key}."
            raise Refusal(Code.BAD_INPUT, message, "Diagnose again once that one is applied.")
    return joined


def _joined_by_name(entries: list[object]) -> list[object]:
    by_name: dict[object, dict[str, object]] = {}
    for entry in entries:
        if isinstance(entry, dict):
            by_name[entry.get("name")] = _joined(by_name.get(entry.get("name"), {}), entry)
    return list(by_name.values())


def _with_one_of_each_list(requests: list[Request]) -> list[Request]:
    """A runtime takes its registries at once, and the host's CAs are refreshed once."""
    joined = [request for request in requests if not isinstance(request, (Registries, CaTrust))]
    of_registries = [request for request in requests if isinstance(request, Registries)]
    if of_registries:
        joined.append(_joined_registries(of_registries))
    cas = [ca for request in requests if isinstance(request, CaTrust) for ca in request.wanted]
    if cas:
        joined.append(CaTrust(cas))
    return joined


def _joined_registries(changes: list[Registries]) -> Registries:
    """The first to name a registry has its way, and that is the inventory if it is applied."""
    entries: list[Registry] = []
    taken: set[str] = set()
    for change in changes:
        entries += [entry for entry in change.registries if entry.name not in taken]
        taken.update(entry.name for entry in change.registries)
    exclusive = next((change.exclusive for change in changes if change.exclusive), None)
    for entry in entries:
        if exclusive and not exclusive.names_server_of(entry.name):
            message = (
                f"Another remedy sets up {entry.name}, which {exclusive.label} does not list, "
                "and `exclusive` would take it away."
            )
            raise Refusal(Code.BAD_INPUT, message, "Add it to that list, and diagnose again.")
    joined = Registries(entries, exclusive=exclusive)
    joined.optional = all(change.optional for change in changes)
    return joined
