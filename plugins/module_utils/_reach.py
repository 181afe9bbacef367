"""Asking a runtime whether it can reach a registry."""

from ._clients.errors import ClientError
from ._discovery import live
from ._files import Json
from ._pull_errors import PROBE_REPOSITORY, classify, registry_answered

_TIMEOUT = 40


def reach(api: str, socket_path: str, registry: str) -> Json:
    """Ask the runtime for an image that cannot exist. Any answer from the registry shows that the two can talk."""
    try:
        live.client(api, socket_path).pull(f"{registry}/{PROBE_REPOSITORY}:none", timeout=_TIMEOUT)
    except ClientError as error:
        return {"answered": registry_answered(str(error)), "code": classify(str(error)), "error": str(error)}
    return {"answered": True, "code": None, "error": ""}
