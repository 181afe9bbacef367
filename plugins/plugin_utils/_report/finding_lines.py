"""The part of the summary that tells the findings: one block for each fix, and notes in brief."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.node_result import NodeResult
from .causes import SharedFinding, by_cure, shared_findings
from .commands import Commands
from .phrases import counted, left_out_lines, node_count, node_names

# These notes answer what was asked, or say what the verdict does not cover.
_ALWAYS_SHOWN = (
    Code.PULL_WORKS,
    Code.TRUST_WORKS,
    Code.NOT_REPRODUCED,
    Code.NOT_CHECKED,
    Code.NOT_PROVEN,
    Code.UNUSED_LOGIN,
    Code.DRAINED,
    Code.UNLISTED,
    Code.UNFILLED_SECRET,
)
# These may only quote a daemon, so that one message stands for many causes.
_TOLD_BY_EVIDENCE = (Code.POD_START, Code.SERVICE_FAILED, Code.UNEXPLAINED)
_NAMING_PODS = (Code.DRAINED, Code.PODS_RESTART)
_KINDS_OF_EVIDENCE_SHOWN = 3
_BLOCKS_SHOWN = 25
_MESSAGES_SHOWN = 25
_MESSAGES_WITH_EVIDENCE = 3
_BRIEF_LINES_SHOWN = 10
_MESSAGES_IN_A_LINE = 5
_LONGEST_BRIEF_EVIDENCE = 100


def finding_blocks(
    results: Mapping[str, NodeResult], commands: Commands, *, verbose: bool
) -> list[list[str]]:
    accepted = []
    in_full = []
    in_brief = []
    folded = []
    mended = []
    for shared in shared_findings(results):
        finding = shared.finding
        if finding.is_accepted:
            accepted.append(shared)
        elif finding.code == Code.NOT_ATTEMPTED and finding.severity == "note":
            continue  # the node's status says it
        elif finding.code == Code.MENDED:
            mended.append(shared)
        elif verbose or finding.severity != "note" or _decides_the_run(shared, results):
            in_full.append(shared)
        elif finding.code in _ALWAYS_SHOWN:
            in_brief.append(shared)
        else:
            folded.append(shared)

    groups = by_cure(in_full)
    # No remedy that lowers security goes unlisted.
    risks = [group for group in groups if group[0].finding.code == Code.LOWERS_SECURITY]
    groups = [group for group in groups if group[0].finding.code != Code.LOWERS_SECURITY]
    shown = groups if verbose else groups[:_BLOCKS_SHOWN]
    order = list(results)
    return [
        _mended_lines(mended, commands, verbose),
        *(_block(group, order, commands, verbose) for group in (*risks, *shown)),
        left_out_lines(groups[len(shown) :], f"findings; {_the_rest(commands)}"),
        _brief_lines(in_brief, len(results), commands) + _counts_line(folded, accepted, commands),
    ]


def _mended_lines(mended: list[SharedFinding], commands: Commands, verbose: bool) -> list[str]:
    shown = mended if verbose else mended[:_MESSAGES_SHOWN]
    lines = [f"{each.finding.message} (on {node_names(each.nodes)})" for each in shown]
    return lines + left_out_lines(mended[len(shown) :], f"like these; {_the_rest(commands)}")


def _the_rest(commands: Commands) -> str:
    return commands.sentence("-v shows them")


def _decides_the_run(note: SharedFinding, results: Mapping[str, NodeResult]) -> bool:
    """Return whether a node fails for its notes alone, or the whole run was skipped."""
    if all(result.status == "skipped" for result in results.values()):
        return True
    return any(_fails_for_notes(results[name]) for name in note.nodes)


def _fails_for_notes(result: NodeResult) -> bool:
    return result.is_over_threshold and all(
        finding.severity == "note" or finding.is_accepted for finding in result.findings
    )


def _block(
    group: list[SharedFinding], order: Sequence[str], commands: Commands, verbose: bool
) -> list[str]:
    first, *others = group
    concerned = {name for shared in group for name in shared.nodes}
    names = [name for name in order if name in concerned]
    lines = [
        f"{_heading(first.finding, names)} {_message(first, names)}",
        f"  nodes:    {node_names(names)}",
        *_evidence_lines(first, names, commands, verbose),
    ]
    told = {_evidence(first, first.nodes[0])}
    shown = others if verbose else others[: _MESSAGES_SHOWN - 1]
    for index, shared in enumerate(shown, start=1):
        lines.append(f"  also:     {_label(shared.finding)} {_message(shared, names)}")
        evidence = _evidence(shared, shared.nodes[0])
        is_new = evidence not in told
        told.add(evidence)
        has_room = verbose or index < _MESSAGES_WITH_EVIDENCE or _grants_consent(first.finding)
        if is_new and has_room:
            lines += _evidence_lines(shared, names, commands, verbose)
    lines += left_out_lines(others[len(shown) :], f"with this fix; {_the_rest(commands)}")
    if first.finding.fix:
        lines.append(f"  fix:      {commands.word(first.finding.fix, names)}")
    return lines


def _grants_consent(finding: Finding) -> bool:
    """The evidence then says what the command consents to, so none of it may be left out."""
    if isinstance(finding.fix, str):
        return False
    return "allow_disruption" in finding.fix.variables or "drain" in finding.fix.variables


def _label(finding: Finding) -> str:
    return f"{finding.severity.upper()} [{finding.code}]"


def _heading(finding: Finding, names: Sequence[str]) -> str:
    return f"{_label(finding)} {node_count(names)}:"


def _message(shared: SharedFinding, names: Sequence[str]) -> str:
    if len(shared.nodes) == len(names):
        return shared.finding.message
    return f"{shared.finding.message} (on {node_names(shared.nodes)})"


def _evidence(shared: SharedFinding, node: str) -> str:
    return "\n".join(dict.fromkeys(shared.evidence_by_node[node])).strip()


def _evidence_lines(
    shared: SharedFinding, names: Sequence[str], commands: Commands, verbose: bool
) -> list[str]:
    """The first node stands for all that have its kind of evidence."""
    groups = _nodes_by_kind_of_evidence(shared)
    shown = groups if verbose else groups[:_KINDS_OF_EVIDENCE_SHOWN]
    lines = []
    for nodes in shown:
        evidence = _evidence(shared, nodes[0]).replace("\n", "\n            ")
        named = node_names(nodes) if len(groups) > 1 else nodes[0]
        source = f"({named}) " if len(names) > 1 else ""
        if evidence:
            lines.append(f"  evidence: {source}{evidence}")
    return lines + left_out_lines(groups[len(shown) :], f"kinds of evidence; {_the_rest(commands)}")


def _nodes_by_kind_of_evidence(shared: SharedFinding) -> list[list[str]]:
    if shared.finding.code in _NAMING_PODS:
        return [[node] for node in shared.nodes]
    if shared.finding.code not in _TOLD_BY_EVIDENCE:
        return [shared.nodes]
    groups: dict[tuple[str, ...], list[str]] = {}
    for node in shared.nodes:
        words = re.findall(r"[\w-]+", _evidence(shared, node))
        # Names, times, ids and addresses differ between nodes that have one cause.
        kind = tuple(word for word in words if word.isalpha() and word != node)
        groups.setdefault(kind, []).append(node)
    return sorted(groups.values(), key=len, reverse=True)


def _brief_lines(notes: list[SharedFinding], fleet_size: int, commands: Commands) -> list[str]:
    """Return one line for the notes of each code that the same nodes have."""
    groups: dict[tuple[str, ...], list[SharedFinding]] = {}
    for note in notes:
        groups.setdefault((note.finding.code, *note.nodes), []).append(note)

    lines = []
    for code in _ALWAYS_SHOWN:
        of_code = [group for group in groups.values() if group[0].finding.code == code]
        for group in of_code[:_BRIEF_LINES_SHOWN]:
            lines.append(_brief_line(group, fleet_size, commands))
        lines += left_out_lines(of_code[_BRIEF_LINES_SHOWN:], f"like these; {_the_rest(commands)}")
    return lines


def _brief_line(group: list[SharedFinding], fleet_size: int, commands: Commands) -> str:
    names = group[0].nodes
    shown = group[:_MESSAGES_IN_A_LINE]
    parts = [_heading(group[0].finding, names), *(_brief_message(note) for note in shown)]
    if len(group) > len(shown):
        parts.append(f"And {len(group) - len(shown)} more; {_the_rest(commands)}.")
    if len(names) < fleet_size:
        parts.append(f"(on {node_names(names)})")
    parts += dict.fromkeys(commands.word(note.finding.fix, names) for note in shown)
    return " ".join(" ".join(parts).split())


def _brief_message(note: SharedFinding) -> str:
    finding = note.finding
    if finding.code not in (Code.NOT_CHECKED, Code.DRAINED) or not finding.evidence:
        return finding.message
    evidence = finding.evidence  # it names what was left out, or evicted
    if finding.code in _NAMING_PODS and len(note.nodes) > 1:
        evidence = f"on {note.nodes[0]}, {evidence}"
    if len(evidence) > _LONGEST_BRIEF_EVIDENCE:
        evidence = f"{evidence[:_LONGEST_BRIEF_EVIDENCE]}..."
    return f"{finding.message} [{evidence}]"


def _counts_line(
    folded: list[SharedFinding], accepted: list[SharedFinding], commands: Commands
) -> list[str]:
    parts = []
    if folded:
        codes = Counter(note.finding.code.value for note in folded)
        listed = ", ".join(code if n == 1 else f"{code} ({n})" for code, n in codes.items())
        parts.append(f"{counted(len(folded), 'note')}, which -v shows: {listed}.")
    if accepted:
        parts.append(f"{counted(len(accepted), 'finding')} accepted by nodemend_ignore.")
    return [commands.sentence(" ".join(parts))] if parts else []
