"""The directories below `config_path`: which one a registry gets, and how to edit it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Access, Login, Registry
from ..._core.route import Route, with_scheme
from ..._planning.draft import Draft
from ..shared import logins
from ..shared.certs_directory import DEFAULT_DIRECTORY
from . import hosts_file
from .config import Layout
from .hosts_certificates import Certificates
from .hosts_file import Entry, HostsFile

FIRST_WITH_DEFAULT = (1, 6, 17)
_TLS_FIELDS = ("ca", "client", "skip_verify")


def directory_names(name: str) -> list[str]:
    """In the order that containerd tries them."""
    if name == names.EVERY_OTHER:
        return [DEFAULT_DIRECTORY]
    host, port = names.split_port(name)
    return [f"{host}_{port}_", name] if port else [name]


class Hosts:
    def __init__(self, files: Draft, layout: Layout, roots: list[str]) -> None:
        self._files = files
        self._layout = layout
        self.roots = roots

    def directory(self, name: str) -> str | None:
        """The first that exists is used alone, and each root is searched in full before the next."""
        fallback = [DEFAULT_DIRECTORY] if self._layout.binary >= FIRST_WITH_DEFAULT else []
        candidates = (
            f"{root}/{each}" for root in self.roots for each in directory_names(name) + fallback
        )
        return next(filter(self._files.is_directory, candidates), None)

    def own_directory(self, name: str) -> str | None:
        found = self.directory(name)
        return found if found and posixpath.basename(found) in directory_names(name) else None

    def new_directory(self, name: str) -> str:
        return f"{self.roots[0]}/{directory_names(name)[-1]}"

    def registries(self) -> set[str]:
        listed = [(root, each) for root in self.roots for each in self._files.names(root)]
        found = {each for root, each in listed if self._files.is_directory(f"{root}/{each}")}
        return {
            names.EVERY_OTHER if each == DEFAULT_DIRECTORY else re.sub(r"_(\d+)_$", r":\1", each)
            for each in found
        }

    def in_force(self, name: str) -> HostsFile:
        directory = self.directory(name)
        return (
            hosts_file.read_in_force(self._files, directory, self._layout.binary)
            if directory
            else HostsFile("/")
        )

    def route(self, name: str) -> Route:
        return self.in_force(name).route(self._files, self._layout, name)

    def remove_registry(self, name: str) -> None:
        for root in self.roots:
            for each in directory_names(name):
                self._files.delete_directory(f"{root}/{each}")

    def set_registry(self, registry: Registry, inherited: HostsFile) -> None:
        """`inherited` is what `_default` gave this registry, which a directory of its own would hide."""
        name, access, binary = registry.name, registry.access, self._layout.binary
        directory, fallback = self.own_directory(name), registry.fallback
        if directory:
            file = hosts_file.read(self._files, directory, binary)
        else:
            file = inherited.moved_to(self.new_directory(name), self._layout)
        certificates = Certificates(self._files, self._layout, file, name)
        was, old_entries, old_paths = file.data(), file.entries, certificates.paths()
        escapes_default = (
            not directory and self.directory(name) and (registry.mirrors, fallback) != (None, None)
        )
        if (
            not directory
            and fallback is None
            and (access.transport == "http" or access.needs_tls_settings)
        ):
            fallback = True  # it is named in order to be reached, even if `_default` cuts off every upstream
        self._arrange(file, registry, fallback)
        for mirror in registry.mirrors or ():
            entries = [each for each in file.entries if each.url and each.api_root == mirror.url]
            if entries[0] not in old_entries and not entries[0].is_http:
                self._borrow_certificates(certificates, entries[0], mirror.access)
            _secure(certificates, entries, mirror.access)
        if name != names.EVERY_OTHER:
            _secure(certificates, self._own_entries(file, registry), access)
        is_rejected = directory and hosts_file.lacks_host_table(self._files, directory, binary)
        if file.data() != was or is_rejected or escapes_default:
            for entry in () if directory else file.entries:
                certificates.copy_in(entry, inherited.directory)
            file.save(
                self._files,
                secret=not directory and any("header" in each.fields for each in file.entries),
            )
            self._delete_unused(file, old_paths - certificates.paths())

    def _borrow_certificates(self, certificates: Certificates, entry: Entry, given: Access) -> None:
        """Other runtimes keep certificates by host, so a new mirror starts with those that its host has here."""
        host = names.canonical(entry.host(""))
        if not (directory := self.own_directory(host)):
            return
        source = self.in_force(host).moved_to(directory, self._layout)
        own = next(
            (
                each.fields
                for each in source.entries
                if each.serves(host) and each.certificate_files
            ),
            {},
        )
        is_open = {"ca": not given.ca, "client": not given.client}
        entry.fields.update({key: value for key, value in own.items() if is_open.get(key)})
        certificates.copy_in(entry, directory)

    def _delete_unused(self, file: HostsFile, paths: set[str]) -> None:
        unused = {path for path in paths if posixpath.dirname(path) == file.directory}
        for name in self.registries() if unused else ():
            unused -= Certificates(self._files, self._layout, self.in_force(name), name).paths()
        for path in sorted(unused):
            self._files.delete(path)

    def _arrange(self, file: HostsFile, registry: Registry, fallback: bool | None) -> None:
        """Order the entries. The upstream is cut off by making the last mirror the `server`."""
        name = registry.name
        had_fallback = any(each.serves(name) for each in file.entries)
        if fallback is None:
            fallback = had_fallback or registry.mirrors == ()
        if registry.mirrors is None and fallback == had_fallback:
            return
        known: dict[str, Entry] = {}
        for entry in file.entries:
            if not entry.serves(name):
                known.setdefault(entry.api_root, entry)
        mirrors = list(known.values())
        if registry.mirrors is not None:
            mirrors = [
                known.get(each.url) or Entry.for_mirror(each.url) for each in registry.mirrors
            ]
        if fallback:
            file.hosts = mirrors + [each for each in file.hosts if each.serves(name)]
            file.server = file.server if file.server.serves(name) else Entry()
        elif mirrors:
            file.hosts, file.server = mirrors[:-1], mirrors[-1]
        else:
            message = f"{name} has no mirror on this node, so `fallback: false` would leave nothing to pull from."
            raise Refusal(Code.BAD_INPUT, message, "Give its `mirrors` too.")

    def _own_entries(self, file: HostsFile, registry: Registry) -> list[Entry]:
        """The entries that pull from the registry itself, changed to the wanted scheme."""
        name, access = registry.name, registry.access
        own = [
            each
            for each in file.entries
            if each.serves(name) and each.capabilities >= {"pull", "resolve"}
        ]
        if not own:
            if registry.fallback is None and (
                access.transport == "http" or access.needs_tls_settings
            ):
                message = f"{file.path} sends every pull from {name} elsewhere, so its settings would have no effect."
                raise Refusal(
                    Code.IGNORED_CONFIG,
                    message,
                    "Add `fallback: true`, or give the settings to the mirror.",
                )
        elif access.transport == "http" and not own[0].is_http:
            for entry in own:
                entry.url = with_scheme(entry.url or names.api_host(name), "http")
                entry.fields = {
                    key: value for key, value in entry.fields.items() if key not in _TLS_FIELDS
                }
        elif access.transport in ("https", "unverified"):
            for entry in own:
                if entry.is_http or (
                    entry.url is None and (names.is_loopback(name) or access.needs_tls_settings)
                ):
                    entry.url = with_scheme(entry.url or names.api_host(name), "https")
        return own

    def _taken_up(self) -> Iterator[tuple[str, HostsFile]]:
        for name in sorted(self.registries()):
            directory = self.own_directory(name)
            if directory and not hosts_file.is_rejected(
                self._files, directory, self._layout.binary
            ):
                yield name, self.in_force(name)

    def has_basic_header(self, host: str) -> bool:
        entries = (
            each
            for name, file in self._taken_up()
            for each in file.entries
            if each.host(name) == host
        )
        return any(any(_header_logins(entry).values()) for entry in entries)

    def rotate(self, wanted: dict[str, Access]) -> None:
        """Renew the certificates and Basic headers of these hosts wherever they appear, as mirrors too."""
        for name, file in self._taken_up():
            certificates = Certificates(self._files, self._layout, file, name)
            was, old_paths, has_secret = file.data(), certificates.paths(), False
            for entry in file.entries:
                if access := wanted.get(entry.host(name)):
                    certificates.edit(entry, access, may_add=False)
                    has_secret |= _renew_basic_header(entry, entry.host(name), access)
            if file.data() != was:
                file.save(self._files, secret=has_secret)
                self._delete_unused(file, old_paths - certificates.paths())


def _secure(certificates: Certificates, entries: list[Entry], access: Access) -> None:
    """The first entry gets what is wanted; later ones for the same host follow if they have that setting."""
    if access.transport == "unverified" and entries:
        entries[0].fields["skip_verify"] = True
    for entry in entries:
        if access.transport == "https" and entry.fields.get("skip_verify"):
            del entry.fields["skip_verify"]
        certificates.edit(entry, access, may_add=entry is entries[0])


def _header_logins(entry: Entry) -> dict[str, Login | None]:
    """Each Authorization header, with its login if it is a Basic one."""
    headers = {
        key: value
        for key, value in entry.fields.get("header", {}).items()
        if key.lower() == "authorization"
    }
    basic = {key: re.search(r"Basic ([\w+/=]+)", str(value)) for key, value in headers.items()}
    return {key: logins.decode(match[1]) if match else None for key, match in basic.items()}


def _renew_basic_header(entry: Entry, host: str, access: Access) -> bool:
    for key, stored in _header_logins(entry).items():
        if "login" in access.remove:
            del entry.fields["header"][key]
        elif (
            access.login
            and stored
            and (new := logins.completed(access.login, stored, host)) != stored
        ):
            entry.fields["header"][key] = f"Basic {logins.encode(new)}"
            return True
    return False
