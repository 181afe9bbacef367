"""One hosts.toml: its `host` tables in order, then its `server`."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.route import Endpoint, Route, short_url
from ..._core.versions import Version
from ..._formats.text import BOM
from ..._formats.toml import toml_file
from ..._planning.draft import Draft
from ..shared import certs_directory
from . import schema
from .config import Layout
from .legacy import implicit_endpoint

FIRST_WITH_PLAIN_LOOPBACK = (1, 6, 9)
_CAPABILITIES = {"pull", "resolve", "push"}
_FIELD_TYPES: dict[str, Any] = {
    "ca": (str, list),
    "client": (str, list),
    "skip_verify": bool,
    "header": dict,
    "capabilities": list,
}


@dataclass
class Entry:
    """A `host` table or, with its fields at the top of the file, the `server`. No URL means the registry itself."""

    url: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def for_mirror(cls, api_root: str) -> Entry:
        fields: dict[str, Any] = {"capabilities": ["pull", "resolve"]}
        return cls(
            short_url(api_root),
            fields if api_root.endswith("/v2") else {**fields, "override_path": True},
        )

    def host(self, name: str) -> str:
        return names.host_of(self.url) if self.url else names.api_host(name)

    def serves(self, name: str) -> bool:
        return self.url is None or names.host_of(self.url) in names.spellings(name)

    @property
    def is_http(self) -> bool:
        return (self.url or "").startswith("http://")

    @property
    def capabilities(self) -> set[str]:
        return {str(each).lower() for each in self.fields.get("capabilities") or _CAPABILITIES}

    @property
    def api_root(self) -> str:
        url = (self.url or "").rstrip("/")
        url = url if "://" in url else f"https://{url}"
        return url if url.endswith("/v2") or self.fields.get("override_path") else f"{url}/v2"

    @property
    def ca_files(self) -> list[str]:
        return [str(each) for each in _listed(self.fields.get("ca"))]

    @property
    def client_files(self) -> list[list[str]]:
        """A flat list is several combined files, not one pair."""
        return [
            [str(part) for part in _listed(each) if part]
            for each in _listed(self.fields.get("client"))
        ]

    @property
    def certificate_files(self) -> list[str]:
        return [*self.ca_files, *(written for pair in self.client_files for written in pair)]

    def rename_files(self, renamed: Callable[[str], str]) -> None:
        def walk(value: Any) -> Any:
            return (
                list(map(walk, value)) if isinstance(value, list) else value and renamed(str(value))
            )

        self.fields.update(
            {key: walk(self.fields[key]) for key in ("ca", "client") if key in self.fields}
        )


@dataclass
class HostsFile:
    directory: str
    hosts: list[Entry] = field(default_factory=list)
    server: Entry = field(default_factory=Entry)

    @property
    def path(self) -> str:
        return f"{self.directory}/hosts.toml"

    @property
    def entries(self) -> list[Entry]:
        return [*self.hosts, self.server]

    def data(self) -> dict[str, Any]:
        """Up to 1.7.31 a file with no `host` table is rejected, so there always is one."""
        hosts: dict[str | None, Any] = {}
        for entry in self.hosts:
            hosts.setdefault(entry.url, entry.fields)
        server = {"server": self.server.url} if self.server.url else {}
        return copy.deepcopy({**server, **self.server.fields, "host": hosts})

    def save(self, files: Draft, *, secret: bool = False) -> None:
        files.save(self.path, toml_file, self.data(), ordered="host", secret=secret)

    def moved_to(self, directory: str, layout: Layout) -> HostsFile:
        """A copy for another directory, which still finds its certificates."""
        moved = copy.deepcopy(self)
        for entry in moved.entries:
            entry.rename_files(lambda written: layout.path(written, self.directory))
        return replace(moved, directory=directory)

    def pem(self, files: Draft, layout: Layout, written: list[str]) -> str:
        return certs_directory.pem_text(
            files, [layout.path(each, self.directory) for each in written]
        )

    def route(self, files: Draft, layout: Layout, name: str) -> Route:
        entries = [each for each in self.entries if each.capabilities & {"pull", "resolve"}]
        entries = [each for each in entries if each.url or name != names.EVERY_OTHER]
        return tuple(self._endpoint(files, layout, name, entry) for entry in entries)

    def _endpoint(self, files: Draft, layout: Layout, name: str, entry: Entry) -> Endpoint:
        base = Endpoint(entry.api_root) if entry.url else implicit_endpoint(name, layout.binary)
        if layout.binary < FIRST_WITH_PLAIN_LOOPBACK:
            base = replace(base, verify=True, then_http=False)
        base = replace(base, resolves="resolve" in entry.capabilities)
        headers = tuple(
            (key, ", ".join(map(str, _listed(each))))
            for key, each in entry.fields.get("header", {}).items()
        )
        if base.is_http:
            return replace(base, headers=headers)
        client = next(iter(entry.client_files), [])
        paths = [layout.path(each, self.directory) for each in entry.ca_files + client]
        return replace(
            base,
            verify=base.verify and not entry.fields.get("skip_verify"),
            ca=self.pem(files, layout, entry.ca_files),
            client=self.pem(files, layout, client),
            headers=headers,
            missing_files=tuple(path for path in paths if files.content(path) is None),
        )


def read(files: Draft, directory: str, binary: Version) -> HostsFile:
    """The file as it was meant. Raises a refusal if containerd could not parse it."""
    path = f"{directory}/hosts.toml"
    if not files.content(path):
        return loose_certificates(files, directory)
    data = files.load(path, toml_file, Code.CONTAINERD_CONFIG)
    hosts, server = data.pop("host", {}), data.pop("server", None)
    if (files.content(path) or b"").startswith(BOM) and not schema.tolerates_byte_order_mark(
        binary
    ):
        raise _invalid(path, 1, "it starts with a byte-order mark")
    if not isinstance(hosts, dict) or not all(isinstance(each, dict) for each in hosts.values()):
        raise _invalid(
            path, toml_file.line_of(files.text(path) or "", ("host",)), "`host` must hold tables"
        )
    found = HostsFile(
        directory, [Entry(*each) for each in hosts.items()], Entry(str(server or "") or None, data)
    )
    for entry in found.entries:
        if key := _bad_field(entry, binary):
            place = (key,) if entry is found.server else ("host", entry.url or "", key)
            raise _invalid(
                path,
                toml_file.line_of(files.text(path) or "", place),
                f"`{key}` has a value that it rejects",
            )
    return found


def _bad_field(entry: Entry, binary: Version) -> str | None:
    for key, expected in _FIELD_TYPES.items():
        if key in entry.fields and not isinstance(entry.fields[key], expected):
            return key
    known = _CAPABILITIES | ({"referrers"} if binary >= (2, 2) else set())
    return "capabilities" if entry.capabilities - known else None


def _invalid(path: str, line: int | None, reason: str) -> Refusal:
    message = f"{path}, line {line or 1}: containerd ignores this file, since {reason}."
    return Refusal(
        Code.CONTAINERD_CONFIG,
        message,
        "The file was left alone. Correct or remove it, then run again.",
    )


def lacks_host_table(files: Draft, directory: str, binary: Version) -> bool:
    """Older releases reject such a file, and then pull as if it were not there."""
    path = f"{directory}/hosts.toml"
    return (
        binary < (1, 7, 32)
        and bool(files.content(path))
        and "host" not in files.load(path, toml_file, Code.CONTAINERD_CONFIG)
    )


def is_rejected(files: Draft, directory: str, binary: Version) -> bool:
    try:
        read(files, directory, binary)
    except Refusal:
        return True
    return lacks_host_table(files, directory, binary)


def read_in_force(files: Draft, directory: str, binary: Version) -> HostsFile:
    try:
        if not lacks_host_table(files, directory, binary):
            return read(files, directory, binary)
    except Refusal:
        pass
    return loose_certificates(files, directory)


def loose_certificates(files: Draft, directory: str) -> HostsFile:
    """Without a usable hosts.toml, containerd reads the directory as Docker does."""
    fields = {
        "ca": certs_directory.ca_files(files, directory),
        "client": certs_directory.client_files(files, directory),
    }
    return HostsFile(
        directory, server=Entry(None, {key: value for key, value in fields.items() if value})
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
