"""Asking a runtime whether it can reach a registry.

It is asked for an image that cannot exist. Any answer from the registry shows that the two talk.
"""

from typing import TYPE_CHECKING

from ._clients.errors import ClientError
from ._discovery import live
from ._pull_errors import PROBE_REPOSITORY, classify, registry_answered

if TYPE_CHECKING:
    from ._protocol.daemons import RuntimeAddress
    from ._protocol.questions import Reach

REACH_SECONDS = 40


def reach(runtime: "RuntimeAddress", registry: str) -> "Reach":
    try:
        _pull_missing_image(live.client(runtime), registry)
    except ClientError as error:
        text = str(error)
        return {"answered": registry_answered(text), "code": classify(text), "error": text}
    return {"answered": True, "code": None, "error": ""}


def ask_for_missing_image(client: live.Client, place: str) -> None:
    """Raise the runtime's error unless `place`, a registry or a repository on one, answers."""
    try:
        _pull_missing_image(client, place)
    except ClientError as error:
        if not registry_answered(str(error)):
            raise


def _pull_missing_image(client: live.Client, place: str) -> None:
    client.pull(f"{place}/{PROBE_REPOSITORY}:none", timeout=REACH_SECONDS)
