"""The files and links that a refresh of the trust store generates.

This records them, and takes a refresh back.
"""

import contextlib
import os
import re
from typing import TYPE_CHECKING, Callable, Dict, Optional, Set, Tuple

from .. import _limits as limits
from .._files import pack, unpack
from .._trust_store import bundles
from . import disk
from .failure import Failure

if TYPE_CHECKING:
    from .._protocol.journal import Generated, GeneratedFiles

# Those of every layout. A node has only its own.
DIRECTORIES = (
    "/etc/ssl/certs",
    "/etc/pki/ca-trust/extracted",
    "/etc/ca-certificates/extracted",
    "/var/lib/ca-certificates",
)
_HASHED_NAME = re.compile(r"[0-9a-f]{8}\.\d+$")

# A directory, and whether the names are hashed ones. OpenSSL reads only those.
_NameGroup = Tuple[str, bool]


def capture() -> "GeneratedFiles":
    state = {}
    for top in sorted({os.path.realpath(directory) for directory in DIRECTORIES}):
        for directory, _subdirectories, names in os.walk(top):
            for name in names:
                path = os.path.join(directory, name)
                entry = _read(path)
                if entry:
                    state[path] = entry
    return state


def _read(path: str) -> Optional["Generated"]:
    content = b""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            content = file.read(limits.TRUST_BUNDLE.most + 1)
    if len(content) > limits.TRUST_BUNDLE.most:
        message = f"A file of the trust store is over the {limits.TRUST_BUNDLE} limit."
        raise Failure("trust-store", message, path, fix="Move it away.")
    certificates = bundles.digests(content)
    if os.path.islink(path):
        return {"link": os.readlink(path), "certificates": certificates}
    if not os.path.isfile(path):
        return None
    if b"PRIVATE KEY-----" in content:
        return None  # some people keep their servers' keys here
    attributes = disk.attributes_with_date(path)
    return {"content": pack(content), "attributes": attributes, "certificates": certificates}


def differences(
    before: "GeneratedFiles", after: "GeneratedFiles"
) -> Tuple["GeneratedFiles", "GeneratedFiles"]:
    """Return both states, cut down to the paths at which they differ."""
    return _differing(before, after), _differing(after, before)


def _differing(state: "GeneratedFiles", other: "GeneratedFiles") -> "GeneratedFiles":
    return {path: entry for path, entry in state.items() if not _is_same(entry, other.get(path))}


def _is_same(first: Optional["Generated"], second: Optional["Generated"]) -> bool:
    if first is None or second is None:
        return first is second
    if "link" in first:
        return "link" in second and first["link"] == second["link"]
    return "content" in second and first["content"] == second["content"]


def _certificates(entry: Optional["Generated"]) -> Set[str]:
    return set(entry["certificates"]) if entry else set()


def _content(entry: Optional["Generated"]) -> bytes:
    if entry is None or "link" in entry:
        return b""
    return unpack(entry["content"])


def _is_empty_file(entry: Optional["Generated"]) -> bool:
    return entry is not None and "content" in entry and not unpack(entry["content"]).strip()


def take_back(before: "GeneratedFiles", after: "GeneratedFiles") -> None:
    """Undo the step from `before` to `after`. What someone has added or removed since stays so."""
    before, after = differences(before, after)
    for path in sorted({*before, *after}):
        old = before.get(path)
        new = after.get(path)
        held_before = _certificates(old)
        held_after = _certificates(new)
        if held_before or held_after:
            _revise(path, old, remove=held_after - held_before, add=held_before - held_after)
        elif _is_same(_read(path), new):
            _restore(path, old)


def take_back_except(
    before: "GeneratedFiles", after: "GeneratedFiles", is_spared: Callable[[str], bool]
) -> None:
    """Undo the step from `before` to `after`, but leave the spared certificates as they are now.

    Files whose format is not known stay as they are too.
    """
    before, after = differences(before, after)
    singles_before = _single_certificates(before)
    singles_after = _single_certificates(after)
    for path in sorted({*before, *after}):
        old = before.get(path)
        held_before = _certificates(old)
        held_after = _certificates(after.get(path))
        if not held_before and not held_after:
            continue
        if len(held_after) > 1 and not held_before and not _is_empty_file(old):
            continue  # the first bundle in this place
        gained = held_after - held_before
        lost = held_before - held_after
        if len(held_before) <= 1 and len(held_after) <= 1:
            # Certificates with one subject may only have swapped names.
            gained -= singles_before.get(_name_group(path), set())
            lost -= singles_after.get(_name_group(path), set())
        remove = {digest for digest in gained if not is_spared(digest)}
        add = {digest for digest in lost if not is_spared(digest)}
        _revise(path, old, remove, add)


def _name_group(path: str) -> _NameGroup:
    directory, name = os.path.split(path)
    return directory, bool(_HASHED_NAME.match(name))


def _single_certificates(state: "GeneratedFiles") -> Dict[_NameGroup, Set[str]]:
    """Return the certificates that have a file or a link to themselves."""
    singles: Dict[_NameGroup, Set[str]] = {}
    for path, entry in state.items():
        if len(entry["certificates"]) == 1:
            singles.setdefault(_name_group(path), set()).update(entry["certificates"])
    return singles


def _revise(path: str, old: Optional["Generated"], remove: Set[str], add: Set[str]) -> None:
    """Remove and add certificates. If that leaves those of `old`, it comes back byte for byte."""
    current = _read(path)
    held_now = _certificates(current)
    wanted = (held_now - remove) | add
    if wanted == _certificates(old):
        if not _is_same(current, old):
            _restore(path, old)
        return
    if wanted == held_now or current is None or "link" in current:
        return
    if held_now or _is_empty_file(current):  # otherwise its format is not known
        disk.write(path, bundles.edited(_content(current), remove, add - held_now, _content(old)))


def _restore(path: str, entry: Optional["Generated"]) -> None:
    if entry is None or "link" in entry or os.path.islink(path):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
    if entry is None:
        return
    disk.make_directories(os.path.dirname(path), 0o755)
    if "link" in entry:
        disk.make_link(path, entry["link"])
    else:
        disk.write(path, unpack(entry["content"]), wanted=entry["attributes"])
