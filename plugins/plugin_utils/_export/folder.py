"""Bringing the folder up to date, without touching a file that the operator wrote or edited.

Each of our files starts with the checksum of its other lines, by which it is known again.
"""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .._core.findings import BadInput
from .._core.wording import some_of
from .documents import GROUP_FILE, OMISSIONS_FILE, OUR_NAME, RECORD_FILE, SECRETS_FILE
from .record import Record
from .state import CERTIFICATES

_SEAL = re.compile(r"# Written by nodemend's export, [^\n]* ([0-9a-f]{16})\n")
_SUFFIXES = (".yml", ".yaml", ".json")  # in the order in which Ansible tries them
# A directory hides the file of the same name from Ansible, so it gets this link to that file.
# It is read after ours, and so the operator's values win.
_LINK = "own.yml"
_CERTIFICATE = re.compile(rf"{CERTIFICATES}/\w+\.pem")


@dataclass
class Update:
    texts: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        return len(self.texts) + len(self.links) + len(self.removed)


class Folder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._root = Path(name).expanduser()

    def record(self) -> Record:
        """Return what the last export knew, without which its other hosts would be lost."""
        text = self._text(RECORD_FILE)
        if text is None and not _SEAL.match(self._text(GROUP_FILE) or ""):
            return Record()
        record = Record.parse(text.partition("\n")[2]) if text and _is_untouched(text) else None
        if record is None:
            message = f"{self._name} has an earlier export, whose {RECORD_FILE} is gone or altered."
            raise BadInput(message, "Put that file back, or export to a new folder.")
        return record

    def plan(
        self, documents: Mapping[str, str], certificates: Mapping[str, str], unused: Collection[str]
    ) -> Update:
        """Return what is to change. Refuse if any of that is the operator's."""
        self._require_room_for(documents)
        update = Update()
        in_the_way = []
        for path, pem in sorted(certificates.items()):
            if not os.path.lexists(self._root / path):
                update.texts[path] = pem
            elif self._text(path) != pem:
                in_the_way.append(path)

        for path, body in documents.items():
            old = self._text(path)
            seal = _SEAL.match(old or "")
            if seal and seal[1] == _checksum(body):
                continue  # we have nothing new to say, so any edit can stay
            if self._is_blocked(path) or (old is not None and not _is_untouched(old)):
                in_the_way.append(path)
            update.texts[path] = _sealed(body)

        for path in self._earlier_files():
            old = None if path in documents else self._text(path)
            if old and _SEAL.match(old):
                (update.removed if _is_untouched(old) else in_the_way).append(path)
        update.removed += [path for path in sorted(unused) if self._is_our_certificate(path)]

        if in_the_way:
            message = (
                f"The export would overwrite or remove what you wrote in {self._name}: "
                f"{some_of(in_the_way)}."
            )
            fix = (
                "Move your settings to files of your own, such as group_vars/all/vault.yml, "
                "and delete these. Or export to another folder."
            )
            raise BadInput(message, fix)
        self._keep_neighbours_read(update, documents)
        return update

    def carry_out(self, update: Update) -> None:
        for path, target in update.links.items():
            (self._root / path).parent.mkdir(parents=True, exist_ok=True)
            (self._root / path).symlink_to(target)
        for path, text in update.texts.items():
            file = self._root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_name(f".{file.name}.{os.getpid()}")
            draft.write_text(text, encoding="utf-8")
            draft.replace(file)
        for path in update.removed:
            (self._root / path).unlink()
            if "/" in path:
                with suppress(OSError):  # it holds other files
                    (self._root / path).parent.rmdir()

    def _require_room_for(self, paths: Collection[str]) -> None:
        directories = [posixpath.dirname(path) for path in paths if "/" in path]
        taken = [directory for directory in directories if (self._root / directory).is_file()]
        if taken:
            message = f"The export needs directories where {self._name} has {some_of(taken)}."
            fix = "Add .yml to the name of each, with which Ansible reads it as before."
            raise BadInput(message, fix)

    def _text(self, path: str) -> str | None:
        try:
            return (self._root / path).read_text(encoding="utf-8", errors="replace")
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def _is_blocked(self, path: str) -> bool:
        file = self._root / path
        return file.is_symlink() or file.is_dir()

    def _earlier_files(self) -> list[str]:
        hosts = self._names_in("host_vars")
        return [SECRETS_FILE, OMISSIONS_FILE, *(f"host_vars/{host}/{OUR_NAME}" for host in hosts)]

    def _names_in(self, directory: str) -> list[str]:
        path = self._root / directory
        return sorted(os.listdir(path)) if path.is_dir() else []

    def _is_our_certificate(self, path: str) -> bool:
        return bool(_CERTIFICATE.fullmatch(path)) and (self._root / path).is_file()

    def _keep_neighbours_read(self, update: Update, documents: Collection[str]) -> None:
        for path in documents:
            directory, name = posixpath.split(path)
            if name != OUR_NAME or set(self._names_in(directory)) - {OUR_NAME, "certificates"}:
                continue  # whatever else is in it has hidden that file all along
            neighbours = [each for each in _SUFFIXES if (self._root / (directory + each)).is_file()]
            if neighbours:
                target = f"../{posixpath.basename(directory)}{neighbours[0]}"
                update.links[f"{directory}/{_LINK}"] = target
        for path in list(update.removed):
            directory, name = posixpath.split(path)
            link = f"{directory}/{_LINK}"
            is_last = name == OUR_NAME and self._names_in(directory) == [OUR_NAME, _LINK]
            if is_last and self._leads_to_neighbour(link):
                update.removed.append(link)

    def _leads_to_neighbour(self, link: str) -> bool:
        path = self._root / link
        targets = [f"../{path.parent.name}{suffix}" for suffix in _SUFFIXES]
        return path.is_symlink() and os.readlink(path) in targets


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:16]


def _sealed(body: str) -> str:
    return (
        f"# Written by nodemend's export, which never overwrites an edit. {_checksum(body)}\n{body}"
    )


def _is_untouched(text: str) -> bool:
    seal = _SEAL.match(text)
    return seal is not None and seal[1] == _checksum(text[seal.end() :])
