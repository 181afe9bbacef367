"""A host's stuck pods and secrets. One fork reads all pods, and each host loads only its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....module_utils import _limits as limits
from ..._cluster.api import Forbidden
from ..._cluster.pull_secrets import read_secret
from ..._cluster.stuck_pods import Census, Overview
from ..._cluster.wishes import PodWishes
from ..._cluster.workloads import Scope
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.keyrings import PullSecret, keyring_for, repository_of
from ..._core.node_result import NodeResult
from ..._core.settings import Settings
from ..._core.stuck_pods import NodePods, PodVerdict, StuckPods, verdict_on
from ..._report.pods import PodsEntry, PodsReport, located
from ..run_store import Table, file_name
from .membership import Member, Members
from .shared import SharedCluster

_PODS_UNREAD = "The cluster's pods were not read, since the credentials may not list them."
_FORBIDDEN = "the credentials may not get it"


def with_pods(member: Member, wishes: PodWishes, settings: Settings) -> Settings:
    """Add the host's stuck pods and `pull_secret` to the cluster's facts."""
    facts = settings.cluster
    if facts is None:
        return settings
    cluster = member.cluster
    if wishes.pull_secret:
        facts = replace(facts, pull_secret=_given_secret(cluster, wishes.pull_secret))
    scope = wishes.scope
    if scope is None:
        return replace(settings, cluster=facts)

    refusal = cluster.once(f"pods of {scope}", lambda: _take_census(cluster, scope, wishes))
    if refusal and not wishes.may_go_without:
        raise Refusal.of(refusal)
    if refusal:
        note = Finding(Code.NOT_CHECKED, "note", _PODS_UNREAD, refusal.fix, refusal.evidence)
        return replace(settings, cluster=facts, warnings=(*settings.warnings, note))
    if member.node_name:
        groups = _parts(cluster, str(scope)).get(member.node_name) or ()
        stuck = NodePods(tuple(_with_keyrings(cluster, groups)), scope.is_narrowed)
        facts = replace(facts, pods=stuck)
    return replace(settings, cluster=facts)


def _parts(cluster: SharedCluster, scope: str) -> Table[tuple[StuckPods, ...]]:
    return cluster.table(f"pods-{file_name(scope)}")


def _overviews(cluster: SharedCluster) -> Table[Overview]:
    return cluster.table("pod-overviews")


def _take_census(cluster: SharedCluster, scope: Scope, wishes: PodWishes) -> Finding | None:
    """Return the refusal, if the pods may not be read."""
    try:
        census = Census.take(cluster.api, scope, with_events=not wishes.is_for_mend)
    except Forbidden as refusal:
        if scope.namespace:
            return refusal.finding
        fix = f"{refusal.finding.fix} With rights in one namespace, give nodemend_namespace."
        return replace(refusal.finding, fix=fix)
    for node, groups in census.by_node():
        _parts(cluster, str(scope)).put(node, groups)
    if not wishes.is_for_mend:
        _overviews(cluster).put(str(scope), census.overview)
    return None


def _with_keyrings(cluster: SharedCluster, groups: tuple[StuckPods, ...]) -> Iterator[StuckPods]:
    for pods in groups[: limits.POD_GROUPS.most]:
        if pods.wait != "pull":
            yield pods
            continue
        most = limits.POD_SECRETS.most
        secrets = [_secret(cluster, name) for name in pods.secrets[:most]]
        detail = f"its pod names more than {limits.POD_SECRETS}"
        secrets += [PullSecret(name, flaw="unread", detail=detail) for name in pods.secrets[most:]]
        yield replace(pods, keyring=keyring_for(repository_of(pods.image), secrets))
    yield from groups[limits.POD_GROUPS.most :]


def _secret(cluster: SharedCluster, name: str) -> PullSecret:
    def read() -> PullSecret:
        try:
            return read_secret(cluster.api, name)
        except Forbidden:
            return PullSecret(name, flaw="unread", detail=_FORBIDDEN)

    return cluster.once(f"secret {name}", read)


def _given_secret(cluster: SharedCluster, name: str) -> PullSecret:
    secret = _secret(cluster, name)
    if not secret.flaw:
        return secret
    message = str(secret.unusable_for(""))
    if secret.detail == _FORBIDDEN:
        fix = "Grant it with the role nodemend-pull-secret of docs/reference/cluster.md."
        raise Refusal(Code.CLUSTER_API, message, fix)
    raise Refusal(Code.PULL_SECRET, message, "Correct the secret, or nodemend_pull_secret.")


def pods_report(rollout: str, results: Mapping[str, NodeResult]) -> PodsReport | None:
    """Return every stuck pod, examined or not, or None if no pods were read."""
    members = Members(rollout)
    by_host = members.read_all()
    overviews: list[Overview] = []
    entries: list[PodsEntry] = []
    for cluster in members.clusters():
        hosts = {each.node_name: host for host, each in by_host.items() if each.cluster == cluster}
        hosts.pop(None, None)
        examined = set()
        for node, host in hosts.items():
            if host in results and "pods" in results[host].returned:
                examined.add(node)
                entries += located(results[host].returned["pods"], host, node)
        for scope, overview in _overviews(cluster).read_all().items():
            overviews.append(overview)
            for node in sorted(set(overview.nodes) - examined):
                verdicts = map(_unexamined, _parts(cluster, scope)[node])
                entries += located(verdicts, hosts.get(node), node or None)
    if not overviews:
        return None
    return PodsReport(
        scopes=list(dict.fromkeys(overview.scope for overview in overviews)),
        pod_count=sum(overview.pods for overview in overviews),
        events_are_unread=any(overview.events_are_unread for overview in overviews),
        entries=entries,
    )


def _unexamined(pods: StuckPods) -> PodVerdict:
    return verdict_on(pods, "other" if pods.wait == "other" else "not_examined")
