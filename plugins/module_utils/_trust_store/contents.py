"""What the planner of CA trust asks about a node, in far fewer bytes than the files themselves."""

import glob
import os
import tempfile
from typing import Dict, Iterator, List, Optional

from .. import _limits as limits
from .._commands import run, which

# These stand for files that p11-kit would extract now.
P11_KIT_ANCHORS = "p11-kit:anchors"  # the CAs for servers
P11_KIT_ALL = "p11-kit:all"  # every certificate that it knows
_P11_KIT_FILTERS = {
    P11_KIT_ANCHORS: ["--filter=ca-anchors", "--purpose=server-auth"],
    P11_KIT_ALL: ["--filter=certificates"],
}


def certificates(patterns: List[str]) -> Dict[str, List[str]]:
    """Return, by file, the SHA-256 of each certificate in these files and directories."""
    digests_by_file = {}
    for pattern in patterns:
        for match in glob.glob(pattern):
            for path in _files_below(match):
                digests_by_file[path] = _digests(path)
    for name, filters in _P11_KIT_FILTERS.items():
        if name in patterns and which("trust"):
            extracted = _extract_from_p11_kit(filters)
            if extracted is not None:
                digests_by_file[name] = extracted
    return digests_by_file


def _extract_from_p11_kit(filters: List[str]) -> Optional[List[str]]:
    with tempfile.TemporaryDirectory(prefix="nodemend-") as directory:
        bundle = os.path.join(directory, "bundle.pem")
        done = run(["trust", "extract", "--format=pem-bundle", *filters, bundle])
        return None if done.rc else sorted(_digests(bundle))


def _files_below(top: str) -> Iterator[str]:
    if os.path.isfile(top):
        yield top
    # Links to directories are followed, as Debian's refresh does, but each only once.
    visited = set()
    for directory, subdirectories, names in os.walk(top, followlinks=True):
        real_directory = os.path.realpath(directory)
        if real_directory in visited:
            subdirectories.clear()
            continue
        visited.add(real_directory)
        for name in names:
            path = os.path.join(directory, name)
            if os.path.isfile(path):
                yield path


def _digests(path: str) -> List[str]:
    from .bundles import digests  # most runs never need it

    try:
        with open(path, "rb") as file:
            return digests(file.read(limits.TRUST_BUNDLE.most))
    except OSError:
        return []
