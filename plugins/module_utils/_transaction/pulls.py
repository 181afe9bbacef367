"""The proofs in which the runtime itself asks a registry."""

from .._clients.errors import ClientError
from .._discovery import live
from .._files import Json
from .._pull_errors import classify
from .._reach import reach
from .failure import Failure

_PULL_TIMEOUT = 600


def prove_pull(check: Json) -> None:
    try:
        live.client(check["api"], check["socket"]).pull(check["image"], check.get("login"), timeout=_PULL_TIMEOUT)
    except ClientError as error:
        code = classify(str(error)) or "pull-failed"
        raise Failure(code, f"The runtime could not pull {check['image']}.", str(error)) from None


def prove_reach(check: Json) -> None:
    outcome = reach(check["api"], check["socket"], check["registry"])
    if not outcome["answered"]:
        message = f"The runtime could not reach {check['registry']}."
        raise Failure(outcome["code"] or "pull-failed", message, outcome["error"])
