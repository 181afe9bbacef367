"""The pods that wait on one Node, and what a diagnosis makes of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypedDict

from .keyrings import Keyring
from .names import Image

# What a pod waits for. `other` is whatever no pull and no sandbox explains.
Wait = Literal["pull", "never-pull", "invalid-name", "sandbox", "other"]
Blame = Literal["node", "pod", "registry"]
Verdict = Literal["node", "pod", "registry", "works", "unknown", "not_examined", "other"]

_NO_SECRETS = Keyring()


@dataclass(frozen=True, slots=True)
class StuckPods:
    """Pods of one Node that wait for the same thing, so that one try answers for all."""

    wait: Wait
    reason: str  # in the kubelet's word, for the first of them
    names: tuple[str, ...]  # each with its namespace
    image: str = ""  # as the pods spell it
    secrets: tuple[str, ...] = ()  # each with its namespace
    words: str = ""  # from a status or an event
    keyring: Keyring = _NO_SECRETS  # filled in only for a Node that is examined


@dataclass(frozen=True)
class NodePods:
    groups: tuple[StuckPods, ...] = ()  # the largest first
    is_narrowed: bool = False


@dataclass(frozen=True)
class PodPull:
    """A pull as a pod would make it."""

    image: Image
    keyring: Keyring


class PodCause(TypedDict):
    blame: Blame
    code: str
    message: str  # the first sentence of one of the node's findings


class PodVerdict(TypedDict):
    """An item of report.json's `pods`, before the report adds where it is."""

    verdict: Verdict
    reason: str
    image: str | None
    secrets: list[str]
    causes: list[PodCause]
    names: list[str]


def verdict_on(
    pods: StuckPods, verdict: Verdict, causes: list[PodCause] | None = None
) -> PodVerdict:
    return {
        "verdict": verdict,
        "reason": pods.reason,
        "image": pods.image or None,
        "secrets": list(pods.secrets),
        "causes": causes or [],
        "names": list(pods.names),
    }
