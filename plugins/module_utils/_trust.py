"""What the planner of CA trust asks about a node, in far fewer bytes than the files themselves."""

import contextlib
import glob
import os
import tempfile
from typing import Dict, Iterator, List

from ._commands import IMPORTING, run, which

# These stand for files that p11-kit would extract now: the CAs for servers, and every certificate that it knows.
P11_KIT_ANCHORS = "p11-kit:anchors"
P11_KIT_ALL = "p11-kit:all"
_FILTERS = {P11_KIT_ANCHORS: ["--filter=ca-anchors", "--purpose=server-auth"], P11_KIT_ALL: ["--filter=certificates"]}
_FILE_LIMIT = 16 * 1024 * 1024


def certificates(patterns: List[str]) -> Dict[str, List[str]]:
    """The SHA-256 of each certificate, by file, for these files and those below these directories."""
    found = {path: _digests(path) for pattern in patterns for top in glob.glob(pattern) for path in _files(top)}
    for name in _FILTERS.keys() & patterns if which("trust") else ():
        with tempfile.TemporaryDirectory(prefix="nodemend-") as directory:
            bundle = os.path.join(directory, "bundle.pem")
            if not run(["trust", "extract", "--format=pem-bundle", *_FILTERS[name], bundle]).rc:
                found[name] = sorted(_digests(bundle))
    return found


def _files(top: str) -> Iterator[str]:
    """Links to directories are followed, as Debian's refresh does, but each only once."""
    if os.path.isfile(top):
        yield top
    seen = set()
    for folder, folders, names in os.walk(top, followlinks=True):
        if os.path.realpath(folder) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(folder))
        yield from filter(os.path.isfile, (os.path.join(folder, name) for name in names))


def _digests(path: str) -> List[str]:
    with IMPORTING:
        from ._trust_store.bundles import digests  # most runs never need it

    with contextlib.suppress(OSError), open(path, "rb") as file:
        return digests(file.read(_FILE_LIMIT))
    return []
