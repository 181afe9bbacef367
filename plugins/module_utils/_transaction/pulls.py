"""The proofs in which the runtime itself asks a registry.

A pull by tag would move the tag that workloads restart on. So the tag is looked up from the node, the runtime pulls
the digest, and it then shows separately that it can resolve tags there.
"""

from typing import Optional, Union

from .._clients.containerd import pin_image
from .._clients.cri import CriClient
from .._clients.docker import DockerClient
from .._clients.errors import ClientError, NoAnswer
from .._commands import IMPORTING
from .._discovery import live
from .._files import Json
from .._pull_errors import PROBE_REPOSITORY, classify, registry_answered
from .._reach import REACH_SECONDS, ask_for_missing_image
from . import pulled_images
from .failure import Failure
from .pulled_images import StoppedAnswering

Client = Union[CriClient, DockerClient]

_PULL_SECONDS = 600


def prove_reach(check: Json) -> None:
    try:
        ask_for_missing_image(live.client(check["api"], check["socket"], check["timeout"]), check["registry"])
    except ClientError as error:
        raise _failure(f"The runtime could not reach {check['registry']}.", error) from None


def prove_pull(check: Json) -> None:
    client = live.client(check["api"], check["socket"], check["timeout"])
    try:
        if check["is_pause_image"] and not client.image(check["image"]):
            _pull(client, check, check["image"])
            pulled_images.keep(check, _id_of(client, check["image"]))
        else:
            _pull_by_digest(client, check)
    except ClientError as error:
        raise _failure(f"The runtime could not pull {check['image']}.", error) from None


def pin(check: Json) -> None:
    try:
        pin_image(check["socket"], check["image"], check["timeout"])
    except ClientError as error:
        raise Failure("pause-image", f"containerd could not pin {check['image']}.", str(error)) from None


def _pull_by_digest(client: Client, check: Json) -> None:
    image = check["image"]
    digest = check["digest"] or _look_up_digest(check)
    reference = f"{check['repository']}@{digest}"
    pulled_images.expect(check, reference)
    _pull(client, check, reference)
    pulled_id = _id_of(client, reference)
    if check["is_pause_image"] and pulled_id == _id_of(client, image):
        pulled_images.keep(check, pulled_id)
    if check["pins"]:
        # containerd 1 pins the pause image only as it pulls it by its name, which could move the tag.
        pin_image(check["socket"], reference if check["digest"] else image, check["timeout"])
    # Docker asks no registry for a digest that it has, and a containerd host may serve digests but no tags.
    if isinstance(client, DockerClient) or not check["digest"]:
        _show_resolving(client, check, pulled_id)


def _show_resolving(client: Client, check: Json, pulled_id: Optional[str]) -> None:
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


def _ask_for_missing_tag(client: Client, check: Json) -> None:
    try:
        ask_for_missing_image(client, check["repository"])
    except NoAnswer:
        raise
    except ClientError:
        # Some caches fail on any image that they lack. That says nothing about the runtime.
        missing = [{**spec, "repository": f"{spec['repository']}/{PROBE_REPOSITORY}"} for spec in check["resolvers"]]
        if not any((_probe(spec, check)["status"] or 0) >= 500 for spec in missing):
            raise


def _look_up_digest(check: Json) -> str:
    """What the tag stands for at the first endpoint that has it, as the runtime would find."""
    results = []
    for spec in check["resolvers"]:
        # With no platform to check, a HEAD request will do, which no registry counts as a pull.
        result = _probe({**spec, "platform": None, "needs_digest": True}, check)
        if result["digest"]:
            return str(result["digest"])
        results.append(result)
    details = " ".join(result["detail"] for result in results)
    raise Failure(results[-1]["code"], f"The node could not pull {check['image']}: no endpoint served it.", details)


def _probe(spec: Json, check: Json) -> Json:
    with IMPORTING:
        from .._probe.registry import probe  # most probes are made while observing

    return probe(spec, check["env"])


def _pull(client: Client, check: Json, name: str) -> None:
    client.pull(name, check.get("login"), timeout=max(_PULL_SECONDS, check["timeout"]))


def _id_of(client: Client, name: str) -> Optional[str]:
    image = client.image(name)
    return image["id"] if image else None


def _failure(message: str, error: ClientError) -> Failure:
    if isinstance(error, NoAnswer):
        return StoppedAnswering(error)
    return Failure(classify(str(error)) or "pull-failed", message, str(error))
