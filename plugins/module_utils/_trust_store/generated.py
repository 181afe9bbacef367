"""The files and links that a refresh of the trust store generates: recording them, and taking a refresh back."""

import contextlib
import os
import re
from typing import Callable, Dict, Optional, Set, Tuple

from .._files import Json, pack, unpack
from .._transaction import disk
from .._transaction.failure import Failure
from . import bundles

# Those of every layout. A node has only its own.
DIRECTORIES = (
    "/etc/ssl/certs",
    "/etc/pki/ca-trust/extracted",
    "/etc/ca-certificates/extracted",
    "/var/lib/ca-certificates",
)
SIZE_LIMIT = 16 * 1024 * 1024
_HASHED_NAME = re.compile(r"[0-9a-f]{8}\.\d+$")

State = Dict[str, Json]  # by path: a `link`, or `content` and `attributes`; and the `certificates` that it leads to
IsSpared = Callable[[str], bool]


def capture() -> State:
    state = {}
    for directory in sorted(set(map(os.path.realpath, DIRECTORIES))):
        for folder, _folders, names in os.walk(directory):
            for name in names:
                entry = _read(os.path.join(folder, name))
                if entry:
                    state[os.path.join(folder, name)] = entry
    return state


def _read(path: str) -> Optional[Json]:
    content = b""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            content = file.read(SIZE_LIMIT + 1)
    if len(content) > SIZE_LIMIT:
        raise Failure("trust-store", "A file of the trust store is over the 16 MiB limit.", path, fix="Move it away.")
    certificates = bundles.digests(content)
    if os.path.islink(path):
        return {"link": os.readlink(path), "certificates": certificates}
    if not os.path.isfile(path) or b"PRIVATE KEY-----" in content:  # some keep their servers' keys here
        return None
    attributes = {**disk.attributes(path), "modified_ns": os.stat(path).st_mtime_ns}
    return {"content": pack(content), "attributes": attributes, "certificates": certificates}


def differences(before: State, after: State) -> Tuple[State, State]:
    """Both states, cut down to the paths at which they differ."""
    paths = [path for path in {*before, *after} if not _is_same(before.get(path), after.get(path))]
    return (
        {path: before[path] for path in paths if path in before},
        {path: after[path] for path in paths if path in after},
    )


def _is_same(one: Optional[Json], other: Optional[Json]) -> bool:
    return all((one or {}).get(key) == (other or {}).get(key) for key in ("link", "content"))


def _certificates(entry: Optional[Json]) -> Set[str]:
    return set(entry["certificates"]) if entry else set()


def _is_empty(entry: Optional[Json]) -> bool:
    return entry is not None and "content" in entry and not unpack(entry["content"]).strip()


def take_back(before: State, after: State) -> None:
    """Undo the step from `before` to `after`. What someone has added or removed since stays so."""
    before, after = differences(before, after)
    for path in sorted({*before, *after}):
        old, new = before.get(path), after.get(path)
        had, got = _certificates(old), _certificates(new)
        if had or got:
            _revise(path, old, remove=got - had, add=had - got)
        elif _is_same(_read(path), new):
            _restore(path, old)


def take_back_except(before: State, after: State, is_spared: IsSpared) -> None:
    """The same, but the spared certificates stay as they are now, and so do files whose format is not known."""
    before, after = differences(before, after)
    singles_before, singles_after = _singles(before), _singles(after)
    for path in sorted({*before, *after}):
        old = before.get(path)
        had, got = _certificates(old), _certificates(after.get(path))
        is_first_bundle = len(got) > 1 and not (had or _is_empty(old))
        if is_first_bundle or not (had or got):
            continue
        gained, lost = got - had, had - got
        if len(had) <= 1 and len(got) <= 1:  # certificates with one subject may only have swapped names
            gained -= singles_before.get(_name_group(path), set())
            lost -= singles_after.get(_name_group(path), set())
        remove = {digest for digest in gained if not is_spared(digest)}
        add = {digest for digest in lost if not is_spared(digest)}
        _revise(path, old, remove, add)


def _name_group(path: str) -> Tuple[str, bool]:
    """OpenSSL reads only the hashed names of a directory."""
    directory, name = os.path.split(path)
    return directory, bool(_HASHED_NAME.match(name))


def _singles(state: State) -> Dict[Tuple[str, bool], Set[str]]:
    found: Dict[Tuple[str, bool], Set[str]] = {}
    for path, entry in state.items():
        if len(entry["certificates"]) == 1:
            found.setdefault(_name_group(path), set()).update(entry["certificates"])
    return found


def _revise(path: str, old: Optional[Json], remove: Set[str], add: Set[str]) -> None:
    """If that leaves the certificates that `old` had, it comes back byte for byte."""
    current = _read(path)
    has = _certificates(current)
    wanted = (has - remove) | add
    if wanted == _certificates(old):
        if not _is_same(current, old):
            _restore(path, old)
    elif wanted != has and current and "content" in current and (has or _is_empty(current)):
        source = unpack(old["content"]) if old and "content" in old else b""
        disk.write(path, bundles.edited(unpack(current["content"]), remove, add - has, source))


def _restore(path: str, entry: Optional[Json]) -> None:
    if entry is None or "link" in entry or os.path.islink(path):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
    if entry is None:
        return
    os.makedirs(os.path.dirname(path), mode=0o755, exist_ok=True)
    if "link" in entry:
        os.symlink(entry["link"], path)
    else:
        disk.write(path, unpack(entry["content"]), wanted=entry["attributes"])
