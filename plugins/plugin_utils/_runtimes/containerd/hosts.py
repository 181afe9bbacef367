"""The directories below `config_path`: which one a registry gets, and how to edit it."""

from __future__ import annotations

import posixpath
import re

from ... import _names as names
from ..._draft import Draft
from ..._findings import Refusal
from ..._wanted.registries import Access, Login, Registry
from .. import logins
from ..route import Route, with_scheme
from . import hosts_file
from .config import Layout
from .hosts_file import Entry, HostsFile

DEFAULT_DIRECTORY = "_default"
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
        candidates = (f"{root}/{each}" for root in self.roots for each in directory_names(name) + fallback)
        return next(filter(self._files.is_directory, candidates), None)

    def own_directory(self, name: str) -> str | None:
        found = self.directory(name)
        return found if found and posixpath.basename(found) in directory_names(name) else None

    def new_directory(self, name: str) -> str:
        return f"{self.roots[0]}/{directory_names(name)[-1]}"

    def registries(self) -> set[str]:
        listed = [(root, each) for root in self.roots for each in self._files.names(root)]
        found = {each for root, each in listed if self._files.is_directory(f"{root}/{each}")}
        return {names.EVERY_OTHER if each == DEFAULT_DIRECTORY else re.sub(r"_(\d+)_$", r":\1", each) for each in found}

    def in_force(self, name: str) -> HostsFile:
        directory = self.directory(name)
        return hosts_file.read_in_force(self._files, directory, self._layout.binary) if directory else HostsFile("/")

    def route(self, name: str) -> Route:
        return self.in_force(name).route(self._files, self._layout, name)

    def remove_registry(self, name: str) -> None:
        for root in self.roots:
            for each in directory_names(name):
                self._files.delete_directory(f"{root}/{each}")

    def set_registry(self, registry: Registry, inherited: HostsFile) -> None:
        """`inherited` is what `_default` gave this registry, which a directory of its own would hide."""
        name, binary = registry.name, self._layout.binary
        directory = self.own_directory(name)
        if directory:
            file = hosts_file.read(self._files, directory, binary)
        else:
            file = inherited.moved_to(self.new_directory(name), self._layout)
        was = file.data()
        is_new_and_direct = directory is None and registry.access.changes_tls and registry.fallback is None
        self._arrange(file, registry, True if is_new_and_direct else registry.fallback)
        for mirror in registry.mirrors or ():
            entries = [each for each in file.entries if each.url and each.api_root == mirror.url]
            self._secure(file, entries, mirror.access, f"{mirror.host}-")
        if name != names.EVERY_OTHER:
            self._set_own(file, registry)
        is_rejected = directory and hosts_file.lacks_host_table(self._files, directory, binary)
        escapes_default = not directory and registry.mirrors is not None and self.directory(name)
        if file.data() != was or is_rejected or escapes_default:
            file.save(self._files)

    def _arrange(self, file: HostsFile, registry: Registry, fallback: bool | None) -> None:
        """Order the entries. The upstream is cut off by making the last mirror the `server`."""
        name = registry.name
        had_fallback = any(each.serves(name) for each in file.entries)
        if fallback is None:
            fallback = had_fallback or registry.mirrors == ()
        if registry.mirrors is None and fallback == had_fallback:
            return
        mirrors = [each for each in file.entries if not each.serves(name)]
        if registry.mirrors is not None:
            known = {each.api_root: each for each in mirrors}
            mirrors = [known.get(each.url) or Entry.for_mirror(each.url) for each in registry.mirrors]
        if fallback:
            file.hosts = mirrors + [each for each in file.hosts if each.serves(name)]
            file.server = file.server if file.server.serves(name) else Entry()
        elif mirrors:
            file.hosts, file.server = mirrors[:-1], mirrors[-1]
        else:
            message = f"{name} has no mirror on this node, so `fallback: false` would leave nothing to pull from."
            raise Refusal("bad-input", message, "Give its `mirrors` too.")

    def _set_own(self, file: HostsFile, registry: Registry) -> None:
        name, access = registry.name, registry.access
        own = [each for each in file.entries if each.serves(name) and each.capabilities >= {"pull", "resolve"}]
        if not own:
            if registry.fallback is None and (access.transport == "http" or access.needs_tls_settings):
                message = f"{file.path} sends every pull from {name} elsewhere, so its settings would have no effect."
                raise Refusal("ignored-config", message, "Add `fallback: true`, or give the settings to the mirror.")
            return
        if access.transport == "http" and not own[0].is_http:
            for entry in own:
                entry.url = with_scheme(entry.url or names.api_host(name), "http")
                entry.fields = {key: value for key, value in entry.fields.items() if key not in _TLS_FIELDS}
        elif access.transport in ("https", "unverified"):
            for entry in own:
                if entry.is_http or (entry.url is None and (names.is_loopback(name) or access.needs_tls_settings)):
                    entry.url = with_scheme(entry.url or names.api_host(name), "https")
        self._secure(file, own, access)

    def _secure(self, file: HostsFile, entries: list[Entry], access: Access, prefix: str = "") -> None:
        """The first entry gets what is wanted; later ones for the same host follow if they have that setting."""
        for index, entry in enumerate(entries):
            fields = entry.fields
            if access.transport == "unverified" and index == 0:
                fields["skip_verify"] = True
            elif access.transport == "https" and fields.get("skip_verify"):
                del fields["skip_verify"]
            if access.ca and (index == 0 or "ca" in fields):
                self._set_ca(file, entry, access.ca, prefix)
            if access.client and (index == 0 or "client" in fields):
                self._set_client(file, entry, access, prefix)
            if "ca" in access.remove:
                self._forget(file, entry, "ca", entry.ca_files)
            if "client_cert" in access.remove:
                self._forget(file, entry, "client", [each for pair in entry.client_files for each in pair])

    def _set_ca(self, file: HostsFile, entry: Entry, ca: str, prefix: str) -> None:
        if ca in file.pem(self._files, self._layout, entry.ca_files):
            return
        host = names.host_of(entry.url or "")
        shared = [name for each in file.entries if names.host_of(each.url or "") != host for name in each.ca_files]
        only = entry.ca_files[0] if len(entry.ca_files) == 1 else None
        if not (only and self._is_local(file, only) and only not in shared):
            entry.fields["ca"] = next(name for name in (f"{prefix}ca.crt", f"{prefix}ca-2.crt") if name not in shared)
        self._files.write(self._layout.path(entry.ca_files[0], file.directory), ca)

    def _set_client(self, file: HostsFile, entry: Entry, access: Access, prefix: str) -> None:
        pair = access.client
        if pair and pair.pem != file.pem(self._files, self._layout, next(iter(entry.client_files), [])):
            entry.fields["client"] = [[f"{prefix}client.cert", f"{prefix}client.key"]]
            self._files.write(f"{file.directory}/{prefix}client.cert", pair.certificate)
            self._files.write(f"{file.directory}/{prefix}client.key", pair.key, secret=True)

    def _forget(self, file: HostsFile, entry: Entry, key: str, written: list[str]) -> None:
        entry.fields.pop(key, None)
        still_used = [name for each in file.entries for group in (each.ca_files, *each.client_files) for name in group]
        for name in written:
            if self._is_local(file, name) and name not in still_used:
                self._files.delete(self._layout.path(name, file.directory))

    def _is_local(self, file: HostsFile, written: str) -> bool:
        """A file elsewhere may be shared, so it is never overwritten or removed."""
        return posixpath.dirname(self._layout.path(written, file.directory)) == file.directory

    def rotate(self, wanted: dict[str, Access]) -> None:
        """Renew the certificates and Basic headers of these hosts wherever they appear, as mirrors too."""
        for name in sorted(self.registries()):
            file = self.in_force(name)
            was, has_secret = file.data(), False
            for entry in file.entries:
                host = names.host_of(entry.url) if entry.url else names.api_host(name)
                access = wanted.get(host, Access())
                if access.ca and entry.ca_files and not entry.serves(name):
                    self._set_ca(file, entry, access.ca, f"{host}-")
                if entry.client_files and not entry.serves(name):
                    self._set_client(file, entry, access, f"{host}-")
                has_secret |= _renew_basic_header(entry, host, access.login, "login" in access.remove)
            if file.data() != was:
                file.save(self._files, secret=has_secret)


def _renew_basic_header(entry: Entry, host: str, login: Login | None, remove: bool) -> bool:
    headers = entry.fields.get("header", {})
    for key in [key for key in headers if key.lower() == "authorization"]:
        basic = re.search(r"Basic ([\w+/=]+)", str(headers[key]))
        stored = logins.decode(basic.group(1)) if basic else None
        if remove:
            del headers[key]
        elif login and stored and (new := logins.completed(login, stored, host)) != stored:
            headers[key] = f"Basic {logins.encode(new)}"
            return True
    return False
