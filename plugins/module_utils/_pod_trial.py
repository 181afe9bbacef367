"""The pod trial: a sandbox is started and removed. It pulls nothing, and leaves nothing."""

import contextlib
import os
import re
import time
from typing import TYPE_CHECKING, Union

from ._clients import grpc
from ._clients.cri import CriClient
from ._clients.errors import ClientError
from ._clients.sandboxes import CriSandboxes, DockerSandboxes
from ._discovery import live

if TYPE_CHECKING:
    from ._protocol.pods import PodTrial, TrialResult

Sandboxes = Union[CriSandboxes, DockerSandboxes]

_SECONDS = 60
_NAME = re.compile(r"nodemend-trial-(\d+)-\d+")
_LONGEST_REASON = 1000


def try_pod(trial: "PodTrial") -> "TrialResult":
    try:
        return _try_pod(trial)
    except ClientError as error:
        if isinstance(error, grpc.StatusError) and error.status == grpc.UNIMPLEMENTED:
            return {"works": None, "reason": "The runtime has no call that starts a sandbox."}
        return {"works": False, "reason": str(error)[-_LONGEST_REASON:]}


def _try_pod(trial: "PodTrial") -> "TrialResult":
    client = live.client(trial, _SECONDS)
    image = trial["image"]
    sandboxes: Sandboxes
    if isinstance(client, CriClient):
        sandboxes = CriSandboxes(client)
        # It would pull the image that it runs with, whatever its files say by now.
        image = client.status().config.get("sandboxImage") or image
    else:
        sandboxes = DockerSandboxes(client)
    if not client.image(image):
        reason = f"The node has no copy of the pause image {image}, so no pod was tried."
        return {"works": None, "reason": reason}

    name = f"nodemend-trial-{os.getpid()}-{int(time.time() * 1000)}"
    try:
        sandboxes.start(name, trial)
    finally:
        _clean_up(sandboxes, name)
    return {"works": True, "reason": ""}


def _clean_up(sandboxes: Sandboxes, own_name: str) -> None:
    """Remove this trial's sandbox, even a half-made one, and those of trials that were killed."""
    # The kubelet removes sandboxes that it does not know, and may be there first.
    with contextlib.suppress(ClientError):
        for name, sandbox_id in sandboxes.ids_by_name().items():
            if name == own_name or _is_abandoned(name):
                with contextlib.suppress(ClientError):
                    sandboxes.remove(sandbox_id)


def _is_abandoned(name: str) -> bool:
    owner = _NAME.fullmatch(name)
    return owner is not None and not os.path.exists(f"/proc/{owner.group(1)}")
