"""The proofs in which the runtime itself asks a registry.

A pull by tag would move the tag that workloads restart on. So the tag is looked up from the node,
the runtime pulls the digest, and it then shows separately that it can resolve tags there.
"""

from typing import TYPE_CHECKING, Optional

from .._clients.containerd import pin_image
from .._clients.docker import DockerClient
from .._clients.errors import ClientError, NoAnswer
from .._discovery import live
from .._discovery.live import Client
from .._pull_errors import PROBE_REPOSITORY, classify, registry_answered
from .._reach import REACH_SECONDS, ask_for_missing_image
from . import probing, pulled_images
from .failure import Failure
from .pulled_images import StoppedAnswering

if TYPE_CHECKING:
    from .._protocol.checks import PinCheck, PullCheck, ReachCheck

_PULL_SECONDS = 600


def prove_reach(check: "ReachCheck") -> None:
    try:
        ask_for_missing_image(live.client(check, check["timeout"]), check["registry"])
    except ClientError as error:
        raise _failure(f"The runtime could not reach {check['registry']}.", error) from None


def prove_pull(check: "PullCheck") -> None:
    client = live.client(check, check["timeout"])
    try:
        if check["is_pause_image"] and not client.image(check["image"]):
            _pull(client, check, check["image"])
            pulled_images.keep(check, _id_of(client, check["image"]))
        else:
            _pull_by_digest(client, check)
    except ClientError as error:
        raise _failure(f"The runtime could not pull {check['image']}.", error) from None


def pin(check: "PinCheck") -> None:
    try:
        pin_image(check["socket"], check["image"], check["timeout"])
    except ClientError as error:
        message = f"containerd could not pin {check['image']}."
        raise Failure("pause-image", message, str(error)) from None


def _pull_by_digest(client: Client, check: "PullCheck") -> None:
    image = check["image"]
    digest = check["digest"] or _look_up_digest(check)
    reference = f"{check['repository']}@{digest}"
    pulled_images.expect(check, reference)
    _pull(client, check, reference)
    pulled_id = _id_of(client, reference)
    if check["is_pause_image"] and pulled_id == _id_of(client, image):
        pulled_images.keep(check, pulled_id)
    if check["pins"]:
        # containerd 1 pins the pause image only as it pulls it by name, which could move the tag.
        pin_image(check["socket"], reference if check["digest"] else image, check["timeout"])
    # Docker asks no registry for a digest that it has, and a containerd host may serve digests but
    # no tags.
    if isinstance(client, DockerClient) or not check["digest"]:
        _show_resolving(client, check, pulled_id)


def _show_resolving(client: Client, check: "PullCheck", pulled_id: Optional[str]) -> None:
    image = check["image"]
    if check["missing_image_tells"]:
        _ask_for_missing_tag(client, check)
    elif isinstance(client, DockerClient):
        try:
            client.resolve(image, check.get("login"), REACH_SECONDS)
        except ClientError as error:
            # Unlike a pull, this call may stop at a mirror that lacks the image.
            if not registry_answered(str(error)):
                raise
    elif not pulled_images.was_there(check, pulled_id) and not client.image(image):
        # There is no tag to move, and the new one goes with the image.
        pulled_images.expect(check, image)
        _pull(client, check, image)


def _ask_for_missing_tag(client: Client, check: "PullCheck") -> None:
    try:
        ask_for_missing_image(client, check["repository"])
    except NoAnswer:
        raise
    except ClientError:
        # Some caches fail on any image that they lack. That says nothing about the runtime.
        if not _an_endpoint_fails_on_missing_images(check):
            raise


def _an_endpoint_fails_on_missing_images(check: "PullCheck") -> bool:
    for spec in check["resolvers"]:
        missing_repository = f"{spec['repository']}/{PROBE_REPOSITORY}"
        status = probing.probe({**spec, "repository": missing_repository}, check["env"])["status"]
        if status and status >= 500:
            return True
    return False


def _look_up_digest(check: "PullCheck") -> str:
    """Return what the tag stands for at the first endpoint that has it, as the runtime would."""
    failures = []
    for spec in check["resolvers"]:
        # With no platform to check, a HEAD request will do, which no registry counts as a pull.
        result = probing.probe({**spec, "platform": None, "needs_digest": True}, check["env"])
        if result["digest"]:
            return result["digest"]
        failures.append(result)
    message = f"The node could not pull {check['image']}: no endpoint served it."
    details = " ".join(result["detail"] for result in failures)
    raise Failure(failures[-1]["code"] or "pull-failed", message, details)


def _pull(client: Client, check: "PullCheck", name: str) -> None:
    client.pull(name, check.get("login"), timeout=max(_PULL_SECONDS, check["timeout"]))


def _id_of(client: Client, name: str) -> Optional[str]:
    image = client.image(name)
    return image["id"] if image else None


def _failure(message: str, error: ClientError) -> Failure:
    if isinstance(error, NoAnswer):
        return StoppedAnswering(error)
    return Failure(classify(str(error)) or "pull-failed", message, str(error))
