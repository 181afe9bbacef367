"""Asking a runtime whether it can reach a registry."""

from typing import Union

from ._clients.cri import CriClient
from ._clients.docker import DockerClient
from ._clients.errors import ClientError
from ._discovery import live
from ._files import Json
from ._pull_errors import PROBE_REPOSITORY, classify, registry_answered

REACH_SECONDS = 40


def reach(api: str, socket_path: str, registry: str) -> Json:
    """Ask the runtime for an image that cannot exist. Any answer from the registry shows that the two can talk."""
    try:
        _pull_missing_image(live.client(api, socket_path), registry)
    except ClientError as error:
        return {"answered": registry_answered(str(error)), "code": classify(str(error)), "error": str(error)}
    return {"answered": True, "code": None, "error": ""}


def ask_for_missing_image(client: Union[CriClient, DockerClient], place: str) -> None:
    """Raise the runtime's error unless the registry answers. `place` is a registry, or a repository on one."""
    try:
        _pull_missing_image(client, place)
    except ClientError as error:
        if not registry_answered(str(error)):
            raise


def _pull_missing_image(client: Union[CriClient, DockerClient], place: str) -> None:
    client.pull(f"{place}/{PROBE_REPOSITORY}:none", timeout=REACH_SECONDS)
