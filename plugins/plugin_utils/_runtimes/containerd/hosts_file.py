"""One hosts.toml: its `host` tables in order, then its `server`."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ....module_utils._files import Json
from ..._core import names, tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.route import Endpoint, Route, short_url
from ..._core.tables import Key
from ..._core.versions import Version
from ..._formats.text import BOM
from ..._formats.toml import toml_file
from ..._planning.draft import Draft
from ..shared import certs_directory
from . import schema
from .config import Layout
from .legacy import implicit_endpoint

FIRST_WITH_OVERRIDE_PATH = (1, 6)
FIRST_WITH_PLAIN_LOOPBACK = (1, 6, 9)
_FIRST_WITH_OPTIONAL_HOST_TABLE = (1, 7, 32)
_CAPABILITIES = frozenset({"pull", "resolve", "push"})
_FIELD_TYPES: dict[str, tuple[type, ...]] = {
    "ca": (str, list),
    "client": (str, list),
    "skip_verify": (bool,),
    "header": (dict,),
    "capabilities": (list,),
}


@dataclass
class Entry:
    """A `host` table or, with its fields at the top of the file, the `server`."""

    url: str | None = None  # None stands for the registry itself
    fields: Json = field(default_factory=dict)

    @classmethod
    def for_mirror(cls, api_root: str) -> Entry:
        fields: Json = {"capabilities": ["pull", "resolve"]}
        if not api_root.endswith("/v2"):
            fields["override_path"] = True
        return cls(short_url(api_root), fields)

    def host(self, name: str) -> str:
        """Return the host that this entry contacts, in the file of the registry `name`."""
        return names.host_of(self.url) if self.url else names.api_host(name)

    def serves(self, name: str) -> bool:
        """Return True for the registry itself, and False for a mirror."""
        return self.url is None or names.serves(self.url, name)

    @property
    def is_http(self) -> bool:
        return (self.url or "").startswith("http://")

    @property
    def capabilities(self) -> set[str]:
        written = self.fields.get("capabilities") or _CAPABILITIES
        return {str(capability).lower() for capability in written}

    @property
    def gains_v2(self) -> bool:
        """containerd adds /v2 to its URL."""
        url = (self.url or "").rstrip("/")
        return not url.endswith("/v2") and not self.fields.get("override_path")

    @property
    def api_root(self) -> str:
        url = (self.url or "").rstrip("/")
        if "://" not in url:
            url = f"https://{url}"
        return f"{url}/v2" if self.gains_v2 else url

    @property
    def headers(self) -> tuple[tuple[str, str], ...]:
        headers = []
        for name, values in self.fields.get("header", {}).items():
            headers.append((name, ", ".join(str(value) for value in tables.as_list(values))))
        return tuple(headers)

    @property
    def ca_files(self) -> list[str]:
        return [str(path) for path in tables.as_list(self.fields.get("ca"))]

    @property
    def client_files(self) -> list[list[str]]:
        """Return the files of each client certificate: one that holds its key too, or a pair."""
        # A flat list is several combined files, not one pair.
        clients = []
        for client in tables.as_list(self.fields.get("client")):
            clients.append([str(path) for path in tables.as_list(client) if path])
        return clients

    @property
    def first_client_files(self) -> list[str]:
        clients = self.client_files
        return clients[0] if clients else []

    @property
    def certificate_files(self) -> list[str]:
        paths = self.ca_files
        for client in self.client_files:
            paths += client
        return paths

    def rename_files(self, new_name: Callable[[str], str]) -> None:
        for key in ("ca", "client"):
            if key in self.fields:
                self.fields[key] = _renamed(self.fields[key], new_name)


@dataclass
class HostsFile:
    directory: str
    hosts: list[Entry] = field(default_factory=list)
    server: Entry = field(default_factory=Entry)

    @property
    def path(self) -> str:
        return _path_in(self.directory)

    @property
    def entries(self) -> list[Entry]:
        return [*self.hosts, self.server]

    def data(self) -> Json:
        """Return a copy of the file's content, as TOML has it."""
        data: Json = {}
        if self.server.url:
            data["server"] = self.server.url
        data.update(self.server.fields)
        data["host"] = {}  # older versions reject a file without this table
        for entry in self.hosts:
            data["host"].setdefault(entry.url, entry.fields)
        return copy.deepcopy(data)

    def save(self, files: Draft, *, secret: bool = False) -> None:
        files.save(self.path, toml_file, self.data(), ordered="host", secret=secret)

    def moved_to(self, directory: str, layout: Layout) -> HostsFile:
        """Return a copy for another directory, which still finds its certificates."""
        moved = copy.deepcopy(self)
        moved.directory = directory
        for entry in moved.entries:
            entry.rename_files(lambda written: layout.path(written, self.directory))
        return moved

    def pem(self, files: Draft, layout: Layout, written: list[str]) -> str:
        """Return the text of certificate files, given as this file names them."""
        paths = [layout.path(path, self.directory) for path in written]
        return certs_directory.pem_text(files, paths)

    def route(self, files: Draft, layout: Layout, name: str) -> Route:
        route = []
        for entry in self.entries:
            if not entry.capabilities & {"pull", "resolve"}:
                continue
            if entry.url or name != names.EVERY_OTHER:
                route.append(self._endpoint(files, layout, name, entry))
        return tuple(route)

    def _endpoint(self, files: Draft, layout: Layout, name: str, entry: Entry) -> Endpoint:
        binary = layout.binary
        endpoint = Endpoint(entry.api_root) if entry.url else implicit_endpoint(name, binary)
        if binary < FIRST_WITH_PLAIN_LOOPBACK:
            endpoint = replace(endpoint, verify=True, then_http=False)
        resolves = "resolve" in entry.capabilities
        endpoint = replace(endpoint, resolves=resolves, headers=entry.headers)
        if endpoint.is_http:
            return endpoint

        client_files = entry.first_client_files
        paths = [layout.path(path, self.directory) for path in entry.ca_files + client_files]
        return replace(
            endpoint,
            verify=endpoint.verify and not entry.fields.get("skip_verify"),
            ca=self.pem(files, layout, entry.ca_files),
            client=self.pem(files, layout, client_files),
            missing_files=tuple(path for path in paths if files.content(path) is None),
        )


def read(files: Draft, directory: str, binary: Version) -> HostsFile:
    """Return a directory's file as it was meant. Refuse one that containerd cannot parse."""
    path = _path_in(directory)
    content = files.content(path)
    if not content:
        return _from_loose_certificates(files, directory)
    data = files.load(path, toml_file, Code.CONTAINERD_CONFIG)
    if content.startswith(BOM) and not schema.tolerates_byte_order_mark(binary):
        raise _invalid(path, 1, "it starts with a byte-order mark")

    hosts = data.pop("host", {})
    if not isinstance(hosts, dict) or not all(isinstance(host, dict) for host in hosts.values()):
        raise _invalid(path, _line_of(files, path, ("host",)), "`host` must hold tables")
    server_url = data.pop("server", None)
    file = HostsFile(
        directory,
        hosts=[Entry(url, fields) for url, fields in hosts.items()],
        server=Entry(str(server_url) if server_url else None, data),
    )

    for entry in file.entries:
        key = _bad_field(entry, binary)
        if key:
            table = () if entry is file.server else ("host", entry.url or "")
            line = _line_of(files, path, (*table, key))
            raise _invalid(path, line, f"`{key}` has a value that it rejects")
    return file


def read_in_force(files: Draft, directory: str, binary: Version) -> HostsFile:
    """Return a directory's settings as containerd takes them: without a file that it rejects."""
    try:
        if not lacks_host_table(files, directory, binary):
            return read(files, directory, binary)
    except Refusal:
        pass
    return _from_loose_certificates(files, directory)


def is_rejected(files: Draft, directory: str, binary: Version) -> bool:
    try:
        read(files, directory, binary)
    except Refusal:
        return True
    return lacks_host_table(files, directory, binary)


def lacks_host_table(files: Draft, directory: str, binary: Version) -> bool:
    """Return whether this version rejects the file for having no `host` table."""
    path = _path_in(directory)
    if binary >= _FIRST_WITH_OPTIONAL_HOST_TABLE or not files.content(path):
        return False
    return "host" not in files.load(path, toml_file, Code.CONTAINERD_CONFIG)


def _from_loose_certificates(files: Draft, directory: str) -> HostsFile:
    """Read a directory as Docker does, which containerd does without a usable hosts.toml."""
    file = HostsFile(directory)
    ca_files = certs_directory.ca_files(files, directory)
    if ca_files:
        file.server.fields["ca"] = ca_files
    client_files = certs_directory.client_files(files, directory)
    if client_files:
        file.server.fields["client"] = client_files
    return file


def _bad_field(entry: Entry, binary: Version) -> str | None:
    for key, types in _FIELD_TYPES.items():
        if key in entry.fields and not isinstance(entry.fields[key], types):
            return key
    unknown = entry.capabilities - _CAPABILITIES
    if binary >= (2, 2):
        unknown.discard("referrers")
    return "capabilities" if unknown else None


def _invalid(path: str, line: int | None, reason: str) -> Refusal:
    message = f"{path}, line {line or 1}: containerd ignores this file, since {reason}."
    fix = "The file was left alone. Correct or remove it, then run again."
    return Refusal(Code.CONTAINERD_CONFIG, message, fix)


def _line_of(files: Draft, path: str, leaf: Key) -> int | None:
    return toml_file.line_of(files.text(path) or "", leaf)


def _path_in(directory: str) -> str:
    return f"{directory}/hosts.toml"


def _renamed(value: Any, new_name: Callable[[str], str]) -> Any:
    """Return a file's name, or lists of them, with each name replaced."""
    if isinstance(value, list):
        return [_renamed(item, new_name) for item in value]
    return new_name(str(value)) if value else value
