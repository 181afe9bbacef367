"""The record of a fleet: the nodes of this run, and the others as the last export had them."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._core.catalogue import Code
from .._core.node_result import NodeResult
from .naming import Filled, Names, name_secrets
from .record import HostRecord, Record
from .state import NodeState, PemFile, Secret, converted, parts_of


def updated(
    earlier: Record,
    states: Mapping[str, NodeState],
    results: Mapping[str, NodeResult],
    inventory: Collection[str],
    filled: Filled,
) -> Record:
    names = name_secrets(states, earlier, filled)
    purposes = earlier.purposes | {name: purpose for (purpose, _value), name in names.items()}
    hosts = {}
    for host in dict.fromkeys([*inventory, *states]):
        if host in states:
            hosts[host] = _host_record(states[host], results[host], names)
        elif host in earlier.hosts:
            hosts[host] = earlier.hosts[host]
        elif host in results or not earlier.hosts:
            hosts[host] = HostRecord()
        # Any other has been added since, and goes on getting what is common.
    return Record(hosts, purposes)


def certificate_files(states: Mapping[str, NodeState]) -> dict[str, str]:
    parts = parts_of([[state.portable, state.own] for state in states.values()])
    return {part.path: part.text for part in parts if isinstance(part, PemFile)}


def _host_record(state: NodeState, result: NodeResult, names: Names) -> HostRecord:
    record = HostRecord(state.engines)

    def stored(part: PemFile | Secret) -> object:
        if isinstance(part, PemFile):
            record.certificates.append(part.path)
            return part.path
        name = record.references[part.purpose] = names[part.purpose, part.value]
        return {"reference": name, "before": part.before, "after": part.after}

    record.portable = converted(state.portable, stored)
    record.own = converted(state.own, stored)
    record.certificates = sorted(set(record.certificates))
    for finding in result.findings:
        if finding.code == Code.NOT_EXPORTED:
            evidence = f" [{finding.evidence}]" if finding.evidence else ""
            record.omissions.append(finding.message + evidence)
    return record
