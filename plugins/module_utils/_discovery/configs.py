"""Reading ahead the files that planners will probably want. A wrong guess only costs a second look."""

import glob
import os
import re
from typing import Dict, Iterable, Optional

from .. import _systemd as systemd
from .._files import Json, pack, read_bytes, read_text, unpack
from .._transaction import disk
from .._transaction.authorship import Authorship

_MAX_DEPTH = 4
_MAX_FILES = 10000
_MAX_BYTES = 32 * 1024 * 1024
_PATH_FLAG = re.compile(r"(?:--config(?:-file|-dir)?|--private-registry|\s-c)[=\s]+[\"']?(/[^\s\"']+)")
_PATH_SETTING = re.compile(
    r"^\s*(imports|config_path|ca|client|\w+_file|private-registry)\s*[=:]\s*(\[[^\]]*\]|\S+)", re.MULTILINE
)
_CONFIG_SUFFIXES = (".toml", ".conf", ".yaml")


class Reader:
    """Collects `files` and `directories` by path. None stands for one that does not exist."""

    def __init__(self) -> None:
        self.files: Dict[str, Optional[Json]] = {}
        self.directories: Dict[str, Optional[Json]] = {}
        self._bytes = 0

    def read_for(self, daemon: Json) -> None:
        unit = daemon["unit"]
        unit_files = [*unit["files"], *systemd.environment_files(unit)] if unit else []
        argv = daemon["process"]["argv"] if daemon["process"] else []
        command = " ".join([*argv, *map(read_text, unit_files)])
        drop_ins = [f"/etc/systemd/system/{unit['name']}.d"] if unit else []
        for path in (*daemon["paths"], *unit_files, *drop_ins, *_PATH_FLAG.findall(command)):
            self.read(path)

    def read(self, path: str, depth: int = _MAX_DEPTH) -> None:
        """A file, or a directory with what it holds down to `depth`."""
        if os.path.isdir(path):
            self._read_directory(path, depth)
        elif path not in self.files:
            self.directories[path] = None
            self._read_file(path)

    def date_edits(self, authorship: Authorship) -> None:
        """Give each file and directory the time at which someone other than nodemend last `edited` it."""
        for file in self.files.values():
            if file and "error" not in file:
                file["edited"] = authorship.file_edited(file["real"], file["touched"], unpack(file["content"]))
        for directory in self.directories.values():
            if directory and "error" not in directory:
                directory["edited"] = authorship.directory_edited(directory["real"], directory["touched"])

    @property
    def last_edit(self) -> float:
        entries = [*self.files.values(), *self.directories.values()]
        return max((entry.get("edited", 0) for entry in entries if entry), default=0)

    def _read_directory(self, path: str, depth: int) -> None:
        self.files[path] = {"error": "Is a directory"}
        try:
            names = sorted(os.listdir(path))
        except OSError as error:
            self.directories[path] = {"error": error.strerror}
            return
        children = [os.path.join(path, name) for name in names]
        self.directories[path] = {"names": names, "touched": os.stat(path).st_mtime, "real": os.path.realpath(path)}
        for child in children if depth else ():
            if child not in self.files and len(self.files) < _MAX_FILES and self._bytes < _MAX_BYTES:
                self.read(child, depth - 1)

    def _read_file(self, path: str) -> None:
        try:
            content = read_bytes(path)
            if content is None:
                self.files[path] = None
                return
            status = os.stat(path)
        except OSError as error:
            self.files[path] = {"error": error.strerror}
            return
        self._bytes += len(content)
        self.files[path] = {
            "content": pack(content),
            "modified": status.st_mtime,
            "touched": disk.touched(path),
            "link": os.path.islink(path),
            "real": os.path.realpath(path),
        }
        if path.endswith(_CONFIG_SUFFIXES):
            self._follow(os.path.dirname(path), content.decode(errors="replace"))

    def _follow(self, base: str, text: str) -> None:
        for named in _paths_named(text):
            path = os.path.normpath(os.path.join(base, named))
            if "*" in path:
                self.read(os.path.dirname(path), depth=0)
            for match in glob.glob(path) if "*" in path else [path]:
                if match not in self.files and match != "/":
                    self.read(match, depth=2)


def _paths_named(text: str) -> Iterable[str]:
    for _key, value in _PATH_SETTING.findall(text):
        for quoted in re.findall(r"[\"']([^\"'$\0]+)[\"']", value) or re.findall(r"^/[^\0]+", value):
            yield from re.split(r":(?=/)", quoted)
