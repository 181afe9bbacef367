"""The `[crio.image]` settings: from crio.conf, then its drop-ins, then the unit's variables, then its flags."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.versions import Version
from ..._formats.toml import toml_file
from ..._planning import services
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft

PAUSE_IMAGE = "pause_image"
PAUSE_AUTH_FILE = "pause_image_auth_file"
GLOBAL_AUTH_FILE = "global_auth_file"
INSECURE = "insecure_registries"

_TABLE = ("crio", "image")
_RELOADED = (PAUSE_IMAGE, PAUSE_AUTH_FILE, "pause_command", "pinned_images")
_PAUSE_TAGS: tuple[tuple[Version, str], ...] = (
    ((1, 37), ""),
    ((1, 34), "3.10.1"),
    ((1, 31), "3.10"),
    ((1, 28), "3.9"),
    ((1, 25), "3.6"),
)


def default_pause_image(version: Version) -> str | None:
    """Not known for later releases, nor for earlier ones, whose registry changed between patch releases."""
    tag = next((tag for since, tag in _PAUSE_TAGS if version >= since), "")
    return f"registry.k8s.io/pause:{tag}" if tag else None


class Config:
    def __init__(self, files: Draft, daemon: Daemon) -> None:
        self._files = files
        self._daemon = daemon
        self._flags = services.next_flags(files, daemon)
        service = services.read_service(files, daemon)
        self._variables = (
            {name: each.value for name, each in service.environment.items()} if service else {}
        )
        main = self._flags.get("c") or self.from_unit("config") or "/etc/crio/crio.conf"
        self.directory = (
            self._flags.get("d") or self.from_unit("config_dir") or "/etc/crio/crio.conf.d"
        ).rstrip("/")
        self.drop_ins = list(self._walk(self.directory))
        self.documents = {
            path: files.load(path, toml_file, Code.CRIO_CONFIG) for path in (main, *self.drop_ins)
        }

    def _walk(self, directory: str) -> Iterator[str]:
        """Every file counts, whatever its suffix."""
        for name in self._files.names(directory):
            path = f"{directory}/{name}"
            yield from self._walk(path) if self._files.is_directory(path) else (path,)

    def from_unit(self, key: str) -> str | None:
        if key == INSECURE:
            flags = ",".join(flag.value or "" for flag in self._flags.all("insecure-registry"))
            return flags or self._variables.get("CONTAINER_INSECURE_REGISTRY") or None
        return (
            self._flags.get(key.replace("_", "-"))
            or self._variables.get(f"CONTAINER_{key.upper()}")
            or None
        )

    def variable(self, name: str) -> str | None:
        return self._variables.get(name) or self._daemon.env.get(name)

    @property
    def home(self) -> str:
        return (self.variable("HOME") or "/root").rstrip("/")

    def source(self, key: str) -> str | None:
        """The last file that sets a key."""
        setting = [
            path
            for path, data in self.documents.items()
            if tables.get(data, (*_TABLE, key)) is not None
        ]
        return setting[-1] if setting else None

    def get(self, key: str) -> Any:
        path = self.source(key)
        return self.from_unit(key) or (
            tables.get(self.documents[path], (*_TABLE, key)) if path else None
        )

    @property
    def insecure(self) -> list[str]:
        value = self.get(INSECURE) or []
        return [str(each) for each in (value if isinstance(value, list) else str(value).split(","))]

    @property
    def lost_on_reload(self) -> list[str]:
        """A reload starts again from the defaults and the files, and so forgets what the unit says of these."""
        return [key for key in _RELOADED if self.from_unit(key)]

    def set(self, key: str, value: Any) -> bool:
        """Edit the source that wins, and say whether systemd must reload its units."""
        flag = key.replace("_", "-")
        if self._flags.get(flag):
            return services.edit_flags(self._files, self._daemon, {flag: value})
        if self.from_unit(key):
            message = f"{self._daemon.id} sets {key} itself, which beats every file of CRI-O's."
            raise Refusal(
                Code.CRIO_CONFIG,
                message,
                f"Move it into crio.conf; `systemctl cat {self._daemon.id}` shows where it is.",
            )
        path = self.source(key) or f"{self.directory}/zz-nodemend.conf"
        data = self._files.load(path, toml_file, Code.CRIO_CONFIG)
        tables.put(data, (*_TABLE, key), value)
        self._files.save(path, toml_file, data)
        return False
