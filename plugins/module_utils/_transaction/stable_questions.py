"""Answering the questions that are asked both while observing and again under the lock."""

from typing import TYPE_CHECKING, List, Optional

from .._clients.errors import ClientError
from .._commands import which
from .._discovery import live
from .._trust_store.contents import certificates
from . import journal

if TYPE_CHECKING:
    from .._protocol.daemons import ServingRuntime, StoredImage
    from .._protocol.network import PodNetworkFacts
    from .._protocol.questions import Answer, StableQuestion


def answer_stable_question(
    question: "StableQuestion", runtimes: List["ServingRuntime"]
) -> "Answer":
    if question["type"] == "certificates":
        return certificates(question["paths"])
    if question["type"] == "changes":
        return journal.changes(question["change"])
    if question["type"] == "image":
        return {runtime["id"]: _stored_image(runtime, question["image"]) for runtime in runtimes}
    if question["type"] == "pod_network":
        return _pod_network(question["ranges"])
    return which(question["name"])


def _stored_image(runtime: "ServingRuntime", name: str) -> Optional["StoredImage"]:
    try:
        return live.client(runtime).image(name)
    except ClientError:
        return None


def _pod_network(ranges: List[str]) -> "PodNetworkFacts":
    from .._network.facts import gather  # most runs never need it

    return gather(ranges)
