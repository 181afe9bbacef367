"""Removing the images that proofs bring in.

Each runtime has a list in /var/lib/nodemend, written ahead of each pull, so that the next run can clean up after one
that was killed. Its lines are JSON objects, which add up. It is locked while proofs run, and empty otherwise.
"""

import contextlib
import fcntl
import glob
import json
import os
import re
import time
import zlib
from typing import IO, Iterator, List, Optional, Set, Union

from .. import _systemd as systemd
from .._clients.cri import CriClient
from .._clients.docker import DockerClient
from .._clients.errors import ClientError, NoAnswer
from .._clients.wire import json_object
from .._discovery import live
from .._files import Json
from . import journal
from .failure import Failure

_LEFTOVER_SECONDS = 3


class StoppedAnswering(Failure):
    def __init__(self, error: NoAnswer) -> None:
        fix = "See `journalctl -u` for its unit. If it is only busy, raise `-e nodemend_timeout=SECONDS` (`timeout`)."
        super().__init__("service-failed", "The runtime stopped answering during the proof.", str(error), fix=fix)


@contextlib.contextmanager
def removed_afterwards(checks: List[Json]) -> Iterator[None]:
    """Around all checks that run side by side, since two names may stand for one image."""
    by_runtime = {_path(check): check for check in checks if check["type"] == "pull"}
    with contextlib.ExitStack() as stack:
        for path in sorted(by_runtime):
            stack.enter_context(_recording(by_runtime[path]))
        yield


def expect(check: Json, name: str) -> None:
    """Call this before pulling `name`."""
    _append(check, {"name": name})


def keep(check: Json, image_id: Optional[str]) -> None:
    _append(check, {"stay": [image_id]})


def was_there(check: Json, image_id: Optional[str]) -> bool:
    with open(_path(check)) as file:
        return image_id in _staying(_read(file))


def remove_leftovers() -> List[str]:
    """Clean up after proofs that could not. Return the names that may still be on the node."""
    left = []
    for path in glob.glob(os.path.join(journal.ROOT, "pulled-*.jsonl")):
        # Trouble here must not hide the outcome of the change. The next proof meets it, and says so.
        with contextlib.suppress(OSError), open(path, "r+") as file:
            if not _try_lock(file):
                continue
            records = _read(file)
            if _names(records) and not _try_to_remove(file, records[0]):
                left += _names(records)
    return left


def _try_to_remove(file: IO[str], runtime: Json) -> bool:
    # A request to the socket of a stopped daemon can start it.
    if runtime["unit"] and systemd.show_one(runtime["unit"])["state"] != "active":
        return False
    client = live.client(runtime["api"], runtime["socket"], _LEFTOVER_SECONDS)
    try:
        client.ping()
        _remove(file, live.client(runtime["api"], runtime["socket"]))
    except ClientError:
        return False
    return True


@contextlib.contextmanager
def _recording(check: Json) -> Iterator[None]:
    client = live.client(check["api"], check["socket"], check["timeout"])
    os.makedirs(journal.ROOT, mode=0o700, exist_ok=True)
    with open(os.open(_path(check), os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        _wait_for_lock(file, check["timeout"])
        try:
            _remove(file, client)
            present = client.image_ids()
        except NoAnswer as error:
            raise StoppedAnswering(error) from None
        except ClientError as error:
            raise Failure("pull-failed", "The runtime's image store is not usable.", str(error)) from None
        _append(check, {"api": check["api"], "socket": check["socket"], "unit": check["unit"], "stay": present})
        is_answering = True
        try:
            yield
        except StoppedAnswering:
            is_answering = False
            raise
        finally:
            if is_answering:
                # What is left stays on the list, and `remove_leftovers` reports it.
                with contextlib.suppress(ClientError):
                    _remove(file, client)


def _remove(file: IO[str], client: Union[CriClient, DockerClient]) -> None:
    records = _read(file)
    names, staying = _names(records), _staying(records)
    ours = {_short(name) for name in names}
    for name in names:
        image = client.image(name)
        if image and image["id"] not in staying and not _is_wanted(client, image, ours):
            # Docker takes away one name at a time, and refuses the last of an image that a container uses.
            client.remove_image(name)
    file.truncate(0)


def _is_wanted(client: Union[CriClient, DockerClient], image: Json, ours: Set[str]) -> bool:
    """Someone else has pulled it too, or has made a container of it."""
    names = [*image["tags"], *image["digests"]]
    if image["pinned"] or not ours.issuperset(map(_short, names)):
        return True
    return any(container["image"] in (image["id"], *names) for container in client.containers())


def _short(name: str) -> str:
    """As Docker lists it, and with no digest: CRI-O also lists that of the manifest for the node's platform."""
    return re.sub(r"^docker\.io/(library/)?|(?<=@).*", "", name)


def _names(records: List[Json]) -> List[str]:
    return [record["name"] for record in records if "name" in record]


def _staying(records: List[Json]) -> Set[str]:
    return {image_id for record in records for image_id in record.get("stay", ())}


def _read(file: IO[str]) -> List[Json]:
    """A line that a kill cut short is empty. Nothing was pulled on the strength of it."""
    file.seek(0)
    return [json_object(line) for line in file.read().splitlines()]


def _append(check: Json, record: Json) -> None:
    with open(_path(check), "a") as file:
        file.write(json.dumps(record) + "\n")
        file.flush()
        os.fsync(file.fileno())


def _path(check: Json) -> str:
    return os.path.join(journal.ROOT, f"pulled-{zlib.crc32(check['socket'].encode()):08x}.jsonl")


def _wait_for_lock(file: IO[str], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not _try_lock(file):
        if time.monotonic() > deadline:
            raise Failure("busy", "Another nodemend run is pulling on this node.", f"waited {seconds:g} seconds")
        time.sleep(0.1)


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
