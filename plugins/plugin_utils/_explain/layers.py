"""Failures of a pull that no look at the registry's manifest can show."""

from __future__ import annotations

import re

from .._core.catalogue import Code

_PATTERNS = {
    Code.DISK_FULL: r"no space left on device|disk quota exceeded",
    Code.IMAGE_FORMAT: r"(?i:schema ?1 image|manifest version 2, schema 1)|manifest\.v1\+prettyjws",
    Code.CORRUPT_LAYER: (
        r"unexpected commit (?:digest|size)|filesystem layer verification failed|wrong diff id"
        r"|invalid tar header|gzip: invalid (?:header|checksum)"
        r"|failed to get reader from content store"
        r"|could not fetch content descriptor.{0,200}not found"
    ),
    Code.PULL_CUT_OFF: (
        r"pull QPS exceeded|context canceled"
        r"|code = DeadlineExceeded desc = (?:context|failed to pull.{0,600}to copy)"
    ),
}
CODES = tuple(_PATTERNS)

_FETCHING = re.compile(
    r"failed to copy|httpRead(?:er)?Seeker|pulling image configuration|download failed"
    r"|(?:reading|fetching) blob|/blobs/"
)


def classify_late(text: str) -> Code | None:
    for code, pattern in _PATTERNS.items():
        if re.search(pattern, text):
            return code
    return None


def was_fetching_layers(text: str) -> bool:
    return _FETCHING.search(text) is not None
