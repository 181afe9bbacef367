"""The pod trial: a sandbox is started and removed. It leaves nothing behind."""

import contextlib
import os
import re
import time
from typing import TYPE_CHECKING, Dict, Optional, Union

from ._clients import grpc
from ._clients.cri import CriClient, Status
from ._clients.errors import ClientError, DaemonError
from ._clients.sandboxes import CriSandboxes, DockerSandboxes
from ._discovery import live
from ._pull_errors import classify

if TYPE_CHECKING:
    from ._protocol.pods import PodTrial, TrialResult

Sandboxes = Union[CriSandboxes, DockerSandboxes]

_SECONDS = 60
_NAME = re.compile(r"nodemend-trial-(\d+)-\d+")
_LONGEST_REASON = 1000


def try_pod(trial: "PodTrial", may_pull: bool = False) -> "TrialResult":
    faults = _faults_besides_sandbox(trial) if trial["has_kubelet"] else {}
    why_not = ""
    try:
        why_not = _try_sandbox(trial, may_pull)
    except ClientError as error:
        if isinstance(error, grpc.StatusError) and error.status == grpc.UNIMPLEMENTED:
            why_not = "The runtime has no call that starts a sandbox."
        else:
            faults = {"sandbox": str(error)[-_LONGEST_REASON:], **faults}
    if faults:
        return {"works": False, "reason": " ".join(faults.values()), "faults": faults}
    return {"works": None if why_not else True, "reason": why_not, "faults": {}}


def _faults_besides_sandbox(trial: "PodTrial") -> Dict[str, str]:
    """Return what a sandbox on the host's network does without, and other pods do not."""
    faults = {}
    if trial["api"] == "cri":
        with contextlib.suppress(ClientError):  # the sandbox meets the same
            network_fault = _network_fault(CriClient(trial["socket"]).status())
            if network_fault:
                faults["network"] = network_fault
    resolv_conf = trial["resolv_conf"]
    if resolv_conf and not os.path.exists(resolv_conf):
        faults["resolver"] = f"The kubelet's resolv.conf, {resolv_conf}, does not exist."
    return faults


def _network_fault(status: Status) -> Optional[str]:
    if status.network_error:
        return f"The runtime reports that the pod network is not ready: {status.network_error}."
    directories = status.cni.get("PluginDirs") or []
    for network in status.cni.get("Networks") or []:
        for plugin in network.get("Config", {}).get("Plugins") or []:
            name = plugin.get("Network", {}).get("type")
            if name and not any(os.path.exists(os.path.join(place, name)) for place in directories):
                return f"The network plugin {name} is not in {', '.join(directories)}."
    return None


def _try_sandbox(trial: "PodTrial", may_pull: bool) -> str:
    """Return why none could be tried, or else nothing. Raise the runtime's error if it fails."""
    client = live.client(trial, _SECONDS)
    image = trial["image"]
    sandboxes: Sandboxes
    if isinstance(client, CriClient):
        sandboxes = CriSandboxes(client)
        # It would pull the image that it runs with, whatever its files say by now.
        image = client.status().config.get("sandboxImage") or image
    else:
        sandboxes = DockerSandboxes(client)
    if not client.image(image) and not (may_pull and _is_pulled_for_a_pod(client, image)):
        return f"The node has no copy of the pause image {image}, so no pod was tried."

    name = f"nodemend-trial-{os.getpid()}-{int(time.time() * 1000)}"
    try:
        sandboxes.start(name, trial)
    finally:
        _clean_up(sandboxes, name)
    return ""


def _is_pulled_for_a_pod(client: live.Client, image: str) -> bool:
    if isinstance(client, CriClient):
        return True  # as the sandbox starts
    try:
        client.pull(image)
    except DaemonError as error:
        if classify(str(error)) == "unauthorized":
            return False  # the shim may have a login
        raise DaemonError(
            f"The pause image {image} is gone, and cannot be pulled: {error}"
        ) from None
    return True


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
