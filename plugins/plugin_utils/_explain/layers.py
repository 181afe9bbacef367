"""Failures of a pull that no look at the registry's manifest can show."""

from __future__ import annotations

import re

from .._core.catalogue import Code

# The wording, what happened, and what to do.
_KINDS = {
    Code.DISK_FULL: (
        r"no space left on device|disk quota exceeded",
        "The node ran out of disk space or inodes while it stored an image from {server}.",
        "Free space where the runtime keeps its images (`df -h`, `df -i`), for example with `crictl rmi --prune`.",
    ),
    Code.IMAGE_FORMAT: (
        r"(?i:schema ?1 image|manifest version 2, schema 1)|manifest\.v1\+prettyjws",
        "The image on {server} has the schema 1 format, which this runtime no longer pulls.",
        "Build and push the image again with a current tool, or use a newer tag.",
    ),
    Code.CORRUPT_LAYER: (
        r"unexpected commit (?:digest|size)|filesystem layer verification failed|wrong diff id|invalid tar header"
        r"|gzip: invalid (?:header|checksum)|failed to get reader from content store",
        "A layer from {server} is damaged: on the registry, in a cache on the way, or in the node's own store.",
        "Remove the image from the node and pull it again. If other nodes fail too, push it again.",
    ),
    Code.PULL_CUT_OFF: (
        r"pull QPS exceeded|context canceled|code = DeadlineExceeded desc = (?:context|failed to pull.{0,600}to copy)",
        "The node itself gave up a pull from {server}: it was too slow, or too many were started at once.",
        "If it recurs, raise the kubelet's registryPullQPS or runtimeRequestTimeout, or use a nearer mirror.",
    ),
}
CODES = tuple(_KINDS)
CAUSES = {code: (message, fix) for code, (_wording, message, fix) in _KINDS.items()}

_FETCHING = re.compile(
    r"failed to copy|httpRead(?:er)?Seeker|pulling image configuration|download failed"
    r"|(?:reading|fetching) blob|/blobs/"
)


def classify_late(text: str) -> str | None:
    return next(
        (code for code, (wording, _message, _fix) in _KINDS.items() if re.search(wording, text)),
        None,
    )


def was_fetching_layers(text: str) -> bool:
    return _FETCHING.search(text) is not None
