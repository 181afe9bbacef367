"""The states of a run's nodes, which wait in the run store until the last play writes them out."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from .._core.catalogue import Code
from .._core.findings import Finding, Refusal
from .._core.node_result import NodeResult
from .._core.wording import some_of
from .._export import documents, fleet
from .._export.folder import Folder, Update
from .._export.naming import Filled
from .._export.query import Export
from .._export.record import Record
from .._export.state import NodeState
from .._export.variables import COMMON, JOINED, WHOLE_VALUES
from .._flow.flow import Prepared
from .._planning.requests import Request
from .._report.phrases import counted, node_names
from .publish import Postscript
from .run_store import Table


class Exporting:
    def __init__(self, rollout_name: str) -> None:
        self._states: Table[NodeState] = Table(rollout_name, "exported")
        self._folders: Table[str] = Table(rollout_name, "export-folders")

    def keep(
        self,
        node: str,
        requests: Sequence[Request],
        prepared: Prepared,
        variables: Mapping[str, object],
    ) -> Prepared:
        for request in requests:
            if isinstance(request, Export) and request.state:
                self._states.put(node, request.state)
                self._folders.add(request.folder, request.folder)
        findings = [*prepared.result.findings, *_rivals(variables)]
        return replace(prepared, result=replace(prepared.result, findings=findings))

    def write(
        self,
        results: Mapping[str, NodeResult],
        inventory: Collection[str],
        filled: Filled,
        *,
        check_mode: bool,
    ) -> Postscript:
        stored = self._states.read_all()
        states = {host: state for host, state in stored.items() if results[host].status == "ok"}
        if not states:
            return Postscript(failure="No node could be exported, so nothing was written.")
        name, *others = sorted(self._folders.read_all())
        if others:
            folders = some_of([name, *others])
            return Postscript(
                failure=f"Nothing was written, since hosts name different folders: {folders}."
            )
        folder = Folder(name)
        try:
            earlier = folder.record()
            record = fleet.updated(earlier, states, results, inventory, filled)
            update = folder.plan(
                documents.documents(record),
                fleet.certificate_files(states),
                unused=earlier.certificates - record.certificates,
            )
            if not check_mode:
                folder.carry_out(update)
        except Refusal as refusal:
            return Postscript(failure=f"Nothing was written. {refusal}")
        except OSError as error:
            return Postscript(
                failure=f"{error.filename or name} cannot be written: {error.strerror}."
            )
        lines = _account(name.rstrip("/"), record, states.keys(), update, check_mode)
        return Postscript(lines, changed=bool(update.count))


def _rivals(variables: Mapping[str, object]) -> list[Finding]:
    """Warn of the operator's own variables that an export sets too, as far as they can be told."""
    # Once an export is part of the inventory, a plain value may as well be its own.
    names = ("registries",) if COMMON in variables else ("registries", *WHOLE_VALUES)
    values = {f"nodemend_{name}": variables.get(f"nodemend_{name}") for name in names}
    rivals = [name for name, value in values.items() if value and value != JOINED]
    if not rivals:
        return []
    message = (
        "The inventory sets variables that the export may set too. "
        "Ansible takes one of the two values, and does not join them."
    )
    fix = "Keep each in one place, and review `apply` in check mode."
    return [Finding(Code.NOT_EXPORTED, "warning", message, fix, some_of(rivals))]


def _account(
    name: str, record: Record, seen: Collection[str], update: Update, check_mode: bool
) -> list[str]:
    outcome = "it was up to date"
    if update.count:
        outcome = f"{counted(update.count, 'file')} {'would change' if check_mode else 'changed'}"
    lines = ["", f"Export of {counted(len(seen), 'node')} to {name}: {outcome}."]

    others = {host: each for host, each in record.hosts.items() if host not in seen}
    kept = [host for host, each in others.items() if each.is_exported]
    unseen = [host for host, each in others.items() if not each.is_exported]
    references = documents.references_in(record)
    if kept:
        lines.append(f"  Kept as they were exported before: {node_names(kept)}")
    if any(others[host].references for host in kept):
        lines.append("  Their secrets could not be compared with those of this run's nodes.")
    if unseen:
        lines.append(
            f"  Not exported, and given none of the common variables: {node_names(unseen)}"
        )
    if references:
        lines.append(
            f"  Secrets to fill in, listed in {documents.SECRETS_FILE}: {some_of(references)}"
        )
    if any(host.omissions for host in record.hosts.values()):
        lines.append(f"  What is left out is listed by host in {documents.OMISSIONS_FILE}.")
    if update.links:
        lines.append(
            f"  These links keep Ansible reading your own files: {some_of(list(update.links))}"
        )
    return lines
