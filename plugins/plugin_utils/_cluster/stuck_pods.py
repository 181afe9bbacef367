"""Reading the stuck pods: one pass over the pods and one over their events, keeping little."""

from __future__ import annotations

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils import _limits as limits
from ...module_utils._files import Json
from .._core.findings import require_within
from .._core.stuck_pods import StuckPods, Wait
from .api import Api, Forbidden
from .object_names import as_line, as_word
from .pod_waits import VAGUE_REASONS, Waiting, secrets_of, waits_of
from .workloads import Scope, list_path, pods_in, require_namespace

_SANDBOX_EVENTS = ("FailedCreatePodSandBox", "NetworkNotReady")
_WARNINGS = "involvedObject.kind=Pod,type=Warning"
_FAILED_PULL = re.compile(r'Failed to pull image "([^"]*)"')
_PODS_WITH_EVENTS = 2  # for one image on one Node


@dataclass(frozen=True)
class Overview:
    scope: str
    pods: int  # all that have not ended
    nodes: list[str]  # those with a waiting pod. An unscheduled one's has no name.
    events_are_unread: bool = False


class _Kind(NamedTuple):
    """What the pods of a group have in common. All Nodes share these."""

    wait: Wait
    subject: str  # the image, or else the reason
    secrets: tuple[str, ...] = ()


@dataclass(slots=True)
class _Latest:
    """What was last said of a pod, or of an image on one Node."""

    reason: str
    words: str = ""
    time: str = ""  # of the event that said it
    pods: int = 0  # whose events are looked at


@dataclass(slots=True)
class _Starting(_Latest):
    """A pod that may lack its sandbox."""

    node: str = ""
    name: str = ""
    warning: str = ""  # the reason of its latest one


class Census:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._pods = 0
        self._stuck = 0
        self._events_are_unread = False
        self._kinds: dict[_Kind, _Kind] = {}
        self._names: dict[str, dict[_Kind, list[str]]] = defaultdict(dict)  # by Node
        self._latest: dict[str, dict[str, _Latest]] = defaultdict(dict)  # by Node and subject
        # Both go by the pod's uid, since an earlier pod of the same name may have left events.
        self._starting: dict[str, _Starting] = {}
        self._pulling: dict[str, str] = {}  # the Node
        self._sandbox_texts: Counter[str] = Counter()
        self._room_for_words = limits.POD_TEXTS.most

    @classmethod
    def take(cls, api: Api, scope: Scope, *, with_events: bool = True) -> Census:
        scope, pods = pods_in(api, scope)
        census = cls(scope)
        for pod in pods:
            census._add_pod(pod)
        if scope.namespace and not census._pods:
            require_namespace(api, scope.namespace)
        if with_events and (census._starting or census._pulling):
            try:
                for event in api.items(
                    list_path("event", scope.namespace), fieldSelector=_WARNINGS
                ):
                    census._add_event(event)
            except Forbidden:
                census._events_are_unread = True
        census._settle_starting_pods()
        return census

    @property
    def overview(self) -> Overview:
        return Overview(str(self._scope), self._pods, list(self._names), self._events_are_unread)

    def by_node(self) -> Iterator[tuple[str, tuple[StuckPods, ...]]]:
        for node, names_by_kind in self._names.items():
            groups = []
            for kind, names in names_by_kind.items():
                latest = self._latest[node][kind.subject]
                image = "" if kind.wait in ("sandbox", "other") else kind.subject
                groups.append(
                    StuckPods(
                        kind.wait, latest.reason, tuple(names), image, kind.secrets, latest.words
                    )
                )
            yield node, tuple(sorted(groups, key=lambda each: -len(each.names)))

    def _add_pod(self, pod: Json) -> None:
        self._pods += 1
        waits = waits_of(pod)
        if not waits:
            return
        metadata = pod["metadata"]
        name = f"{as_word(metadata['namespace'])}/{as_word(metadata['name'])}"
        node = sys.intern(as_word(pod["spec"].get("nodeName")))
        reason = sys.intern(waits[0].reason)
        if waits[0].wait == "sandbox":
            self._starting[metadata["uid"]] = _Starting(reason, node=node, name=name)
        elif waits[0].wait == "other":
            self._add_other(node, name, reason)
        else:
            self._stuck += 1
            secrets = secrets_of(pod)[: limits.POD_SECRETS.most + 1]
            for waiting in waits:
                latest = self._add(node, name, waiting, secrets if waiting.wait == "pull" else ())
                if waiting.wait == "pull" and latest.pods < _PODS_WITH_EVENTS:
                    latest.pods += 1
                    self._pulling[metadata["uid"]] = node
        fix = "Narrow the run with nodemend_namespace or nodemend_workload."
        require_within(limits.STUCK_PODS, self._stuck + len(self._starting), "The cluster", fix)

    def _add_other(self, node: str, name: str, reason: str) -> None:
        if self._scope.kind:
            self._add(node, name, Waiting("other", reason))

    def _add(
        self, node: str, name: str, waiting: Waiting, secrets: tuple[str, ...] = ()
    ) -> _Latest:
        kind = _Kind(waiting.wait, waiting.image or waiting.reason, secrets)
        kind = self._kinds.setdefault(kind, kind)
        self._names[node].setdefault(kind, []).append(name)
        if kind.subject not in self._latest[node]:
            self._latest[node][kind.subject] = latest = _Latest(sys.intern(waiting.reason))
            self._keep(latest, waiting.words)
        return self._latest[node][kind.subject]

    def _add_event(self, event: Json) -> None:
        uid = (event.get("involvedObject") or {}).get("uid", "")
        time = _time_of(event)
        words = str(event.get("message") or "")
        if event.get("type") != "Warning":
            return

        starting = self._starting.get(uid)
        if starting and time >= starting.time:
            starting.time = sys.intern(time)
            starting.warning = sys.intern(as_word(event.get("reason")))
            # Each has its own sandbox's id in it, so only a few are kept for each Node.
            has_room = starting.words or self._sandbox_texts[starting.node] < _PODS_WITH_EVENTS
            if starting.warning in _SANDBOX_EVENTS and has_room:
                self._sandbox_texts[starting.node] += not starting.words
                self._keep(starting, words)

        failed = _FAILED_PULL.match(words) if uid in self._pulling else None
        latest = self._latest[self._pulling[uid]].get(failed[1]) if failed else None
        if latest and time >= latest.time:
            latest.time = sys.intern(time)
            self._keep(latest, words)

    def _settle_starting_pods(self) -> None:
        while self._starting:
            _uid, pod = self._starting.popitem()
            if pod.warning not in _SANDBOX_EVENTS:
                says_more = pod.warning and pod.reason in VAGUE_REASONS
                self._add_other(pod.node, pod.name, pod.warning if says_more else pod.reason)
                continue
            latest = self._add(pod.node, pod.name, Waiting("sandbox", pod.warning))
            latest.words = "\n\n".join(filter(None, (latest.words, pod.words)))

    def _keep(self, latest: _Latest, words: str) -> None:
        """Words only add to what the node shows, so they are the first to go."""
        line = as_line(words, limits.POD_TEXT.most)
        growth = len(line) - len(latest.words)
        if growth <= self._room_for_words:
            self._room_for_words -= growth
            latest.words = line


def _time_of(event: Json) -> str:
    """The API gives times in UTC, in a form that sorts as text."""
    latest = (event.get("series") or {}).get("lastObservedTime") or event.get("lastTimestamp")
    return str(latest or event.get("eventTime") or "")[:19]
