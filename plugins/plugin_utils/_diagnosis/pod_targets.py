"""The pulls that a cluster adds to a diagnosis: those of stuck pods, and with `pull_secret`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils import _limits as limits
from .._core.catalogue import Code
from .._core.cluster_facts import ClusterFacts
from .._core.findings import Finding, Refusal
from .._core.keyrings import PullSecret
from .._core.names import Image, valid_image
from .._core.registry import Login
from .._core.settings import Settings
from .._core.stuck_pods import NodePods, StuckPods
from .._core.wording import some_of
from .._explain.parsed_errors import parse_errors
from .._guards.lent_logins import keyring_of, useless_secret
from .pull_targets import PullTarget


def target_of(pods: StuckPods) -> PullTarget | None:
    image = valid_image(pods.image)
    if pods.wait != "pull" or image is None:
        return None
    return PullTarget(image.registry, image, "pod", keyring=pods.keyring)


def _of_stuck_pods(stuck: NodePods, *, with_words: bool) -> list[PullTarget]:
    """Pods with the same image and logins cost one try, whichever secrets those are from."""
    tries: set[tuple[Image | None, tuple[Login, ...]]] = set()
    targets = []
    for pods in stuck.groups[: limits.POD_GROUPS.most]:
        target = target_of(pods)
        if target and len(tries) < limits.POD_PULLS.most:
            tries.add((target.image, pods.keyring.logins))
        if target and (target.image, pods.keyring.logins) in tries:
            targets.append(_with_words(target, pods.words) if with_words else target)
    return targets


def _with_words(target: PullTarget, words: str) -> PullTarget:
    """Only the words tell of a failure after the manifest, or of a limit on pulls."""
    for error in parse_errors(words):
        fault = error.fault
        told = target.with_fault(fault)
        is_news = told.late_fault or fault.code == Code.RATE_LIMITED
        if is_news and fault.registry in (target.registry, None):
            return told
    return target


def with_those_of_cluster(asked: Sequence[PullTarget], cluster: ClusterFacts) -> list[PullTarget]:
    """A pod's own pull takes the place of one that only names its image."""
    of_pods = _of_stuck_pods(cluster.pods or NodePods(), with_words=not cluster.is_for_mend)
    secret = cluster.pull_secret
    if cluster.is_for_mend:
        diagnosed = {target.image for target in asked}
        of_pods = [target for target in of_pods if target.image in diagnosed]
    elif secret:
        _require_use_for_secret(secret, asked)

    stuck_images = {target.image for target in of_pods}
    targets = [with_secret(target, secret) for target in asked]
    kept = [
        target
        for target in targets
        if target.is_sandbox or target.has_lent_login or target.image not in stuck_images
    ]
    return [*of_pods, *kept]


def with_secret(target: PullTarget, secret: PullSecret | None) -> PullTarget:
    if target.is_sandbox or not (secret and target.image):
        return target
    keyring = keyring_of(secret, target.image)
    if not keyring.logins:
        return target
    source = "named" if target.source == "pod" else target.source
    return replace(target, source=source, keyring=keyring)


def _require_use_for_secret(secret: PullSecret, asked: Sequence[PullTarget]) -> None:
    images = [target.image for target in asked if target.image and not target.is_sandbox]
    if images and not any(keyring_of(secret, image).logins for image in images):
        repositories = [f"{image.registry}/{image.repository}" for image in images]
        raise Refusal.of(useless_secret(secret, some_of(repositories, 3)))


def unused_secret(settings: Settings, traced: Sequence[PullTarget]) -> Iterator[Finding]:
    cluster = settings.cluster
    if cluster is None or cluster.pull_secret is None or cluster.is_for_mend:
        return
    if not any(target.has_lent_login and target.source != "pod" for target in traced):
        message = (
            f"The pull secret {cluster.pull_secret.name} was not used. It serves the images that "
            "you name, but not the pause image, and stuck pods bring their own."
        )
        yield Finding(Code.UNUSED_LOGIN, "note", message)


def still_worth_tracing(
    logged: Sequence[PullTarget], asked: Sequence[PullTarget], settings: Settings
) -> list[PullTarget]:
    """The journal does not tell which secrets a pull came with, or whose pod it was for."""
    pods = settings.stuck_pods
    with_secrets = {target.image for target in asked if target.keyring}

    def is_told_better(target: PullTarget) -> bool:
        if pods and (pods.is_narrowed or target.reported == Code.UNAUTHORIZED):
            return True
        return target.image in with_secrets

    return [target for target in logged if target.is_sandbox or not is_told_better(target)]


def sandbox_words(stuck: NodePods) -> str:
    return "\n\n".join(pods.words for pods in stuck.groups if pods.wait == "sandbox" and pods.words)


def never_pulled(stuck: NodePods) -> list[Image]:
    images = [valid_image(pods.image) for pods in stuck.groups if pods.wait == "never-pull"]
    return [image for image in images if image][: limits.POD_PULLS.most]
