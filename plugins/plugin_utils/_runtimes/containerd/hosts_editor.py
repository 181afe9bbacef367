"""Editing the hosts.toml of each wanted registry."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..._core import names
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import Refusal
from ..._core.registry import Access, Registry
from ..._core.route import with_scheme, without_path
from . import hosts_reader
from .hosts import Hosts, directory_names
from .hosts_certificates import Certificates
from .hosts_file import TLS_FIELDS, Entry, HostsFile
from .hosts_logins import renew_basic_header


@dataclass(frozen=True)
class WakesMirror(Disruption):
    path: str
    registry: str
    mirror: str

    def describe(self) -> str:
        subject = names.in_words(self.registry)
        return (
            f"{self.mirror}, which containerd has so far skipped in {self.path}, "
            f"would start to serve {subject}"
        )

    def way_out(self) -> str:
        return "Take it out of that file, or give that registry the `mirrors` that are wanted."


class HostsEditor:
    def __init__(self, hosts: Hosts) -> None:
        self.woken_mirrors: list[WakesMirror] = []
        self._hosts = hosts
        self._files = hosts.files
        self._layout = hosts.layout
        self._dropped_certificates: set[str] = set()

    def set_registries(self, registries: Sequence[Registry]) -> None:
        default = self._hosts.in_force(names.EVERY_OTHER)
        for registry in registries:
            directory = self._hosts.own_directory(registry.name)
            if directory:
                self._update_file(registry, directory)
            else:
                self._create_file(registry, default)
        self._delete_unused()

    def remove_registry(self, name: str) -> None:
        for root in self._hosts.roots:
            for directory_name in directory_names(name):
                self._files.delete_directory(f"{root}/{directory_name}")

    def renew_credentials(self, access_by_host: dict[str, Access]) -> None:
        """Renew these hosts' certificates and Basic headers wherever they are, as mirrors too."""
        if not any(_changes_credentials(access) for access in access_by_host.values()):
            return
        for name, file in self._hosts.accepted_files():
            certificates = self._certificates(file, name)
            old_data = file.data()
            old_paths = certificates.paths()
            has_new_password = False
            for entry in file.entries:
                host = entry.host(name)
                if host not in access_by_host:
                    continue
                certificates.edit(entry, access_by_host[host], may_add=False)
                if renew_basic_header(entry, host, access_by_host[host]):
                    has_new_password = True
            if file.data() != old_data:
                file.save(self._files, secret=has_new_password)
                self._note_dropped(file, old_paths - certificates.paths())
        self._delete_unused()

    def _update_file(self, registry: Registry, directory: str) -> None:
        binary = self._layout.binary
        file = hosts_reader.read(self._files, directory, binary)
        certificates = self._certificates(file, registry.name)
        old_data = file.data()
        old_paths = certificates.paths()

        self._edit(file, registry, registry.fallback)
        is_rejected = hosts_reader.lacks_host_table(self._files, directory, binary)
        dropped = hosts_reader.hosts_to_revive(self._files, directory, binary)
        if registry.mirrors is None:
            woken = [entry for entry in file.entries if is_rejected or entry.url in dropped]
            self.woken_mirrors += [
                WakesMirror(file.path, registry.name, entry.host(registry.name))
                for entry in woken
                if not entry.serves(registry.name)
            ]
        if dropped:
            # They come back as tables with a header, the only kind that this version reads.
            kept = [host for host in file.hosts if host.url not in dropped]
            replace(file, hosts=kept).save(self._files)
        if file.data() != old_data or is_rejected or dropped:
            file.save(self._files)
            self._note_dropped(file, old_paths - certificates.paths())

    def _create_file(self, registry: Registry, default: HostsFile) -> None:
        """Give a registry its own file. That hides `_default`, so it starts as a copy of it."""
        file = default.moved_to(self._hosts.new_directory(registry.name), self._layout)
        certificates = self._certificates(file, registry.name)
        old_data = file.data()
        old_paths = certificates.paths()
        follows_default = self._hosts.directory(registry.name) is not None
        names_its_route = registry.mirrors is not None or registry.fallback is not None

        fallback = registry.fallback
        if fallback is None and _says_how_to_connect(registry.access):
            fallback = True  # it is to be reached, even if `_default` cuts off every upstream
        self._edit(file, registry, fallback)
        if file.data() == old_data and not (follows_default and names_its_route):
            return

        for entry in file.entries:
            certificates.copy_in(entry, default.directory)
        has_headers = any("header" in entry.fields for entry in file.entries)
        file.save(self._files, secret=has_headers)
        self._note_dropped(file, old_paths - certificates.paths())

    def _edit(self, file: HostsFile, registry: Registry, fallback: bool | None) -> None:
        """Give a file the wanted entries, and each entry its wanted TLS settings."""
        certificates = self._certificates(file, registry.name)
        old_entries = _by_api_root(file)
        _arrange_entries(file, registry, fallback)

        new_entries = _by_api_root(file)
        for mirror in registry.mirrors or ():
            entries = new_entries[mirror.url]
            if mirror.url not in old_entries and not entries[0].is_http:
                self._borrow_certificates(certificates, entries[0], mirror.access)
            _set_tls(certificates, entries, mirror.access)
            _lift_limits(entries, mirror.access)

        if registry.name != names.EVERY_OTHER:
            own = [entry for entry in file.entries if entry.serves(registry.name)]
            _lift_limits(own, registry.access)
            if registry.fallback:
                _lead_to_hubs_api(own)
            entries = _upstream_entries(file, registry)
            _set_scheme(entries, registry)
            _set_tls(certificates, entries, registry.access)

    def _borrow_certificates(self, certificates: Certificates, entry: Entry, given: Access) -> None:
        """Start a new mirror with the certificates that its host has, as other runtimes do."""
        host = names.canonical(entry.host(""))
        directory = self._hosts.own_directory(host)
        if not directory:
            return
        for source in self._hosts.in_force(host).moved_to(directory, self._layout).entries:
            if source.serves(host) and source.certificate_files:
                for key, value in source.fields.items():
                    if (key == "ca" and not given.ca) or (key == "client" and not given.client):
                        entry.fields[key] = value
                break
        certificates.copy_in(entry, directory)

    def _note_dropped(self, file: HostsFile, paths: set[str]) -> None:
        beside_it = {path for path in paths if posixpath.dirname(path) == file.directory}
        self._dropped_certificates |= beside_it

    def _delete_unused(self) -> None:
        """Delete the certificates that a file beside them has dropped, if no other uses them."""
        unused, self._dropped_certificates = self._dropped_certificates, set()
        if not unused:
            return
        for name in self._hosts.registries():
            unused -= self._certificates(self._hosts.in_force(name), name).paths()
        for path in sorted(unused):
            self._files.delete(path)

    def _certificates(self, file: HostsFile, name: str) -> Certificates:
        return Certificates(self._files, self._layout, file, name)


def _by_api_root(file: HostsFile) -> dict[str, list[Entry]]:
    entries: dict[str, list[Entry]] = {}
    for entry in file.entries:
        if entry.url:
            entries.setdefault(entry.api_root, []).append(entry)
    return entries


def _changes_credentials(access: Access) -> bool:
    return bool(access.ca or access.client or access.login or access.remove)


def _says_how_to_connect(access: Access) -> bool:
    return access.transport == "http" or access.needs_tls_settings


def _arrange_entries(file: HostsFile, registry: Registry, fallback: bool | None) -> None:
    """Put the mirrors in their order, with the registry itself after them if it is a fallback."""
    name = registry.name
    had_fallback = any(entry.serves(name) for entry in file.entries)
    if fallback is None:
        fallback = had_fallback or registry.mirrors == ()
    if fallback == had_fallback and _has_wanted_mirrors(file, registry):
        return

    mirrors = _mirror_entries(file, registry)
    if fallback:
        file.hosts = mirrors + [entry for entry in file.hosts if entry.serves(name)]
        if not file.server.serves(name):
            file.server = Entry()
    elif mirrors:
        # containerd always ends with the `server`, so the last mirror takes that place.
        file.hosts = mirrors[:-1]
        file.server = mirrors[-1]
    else:
        message = (
            f"{name} has no mirror on this node, "
            "so `fallback: false` would leave nothing to pull from."
        )
        raise Refusal(Code.BAD_INPUT, message, "Give its `mirrors` too.")


def _has_wanted_mirrors(file: HostsFile, registry: Registry) -> bool:
    """A mirror that is named twice, as a `host` and as the `server`, is no reason for an edit."""
    if registry.mirrors is None:
        return True
    serving = [entry.serves(registry.name) for entry in file.entries]
    urls = [entry.api_root for entry in file.entries if not entry.serves(registry.name)]
    are_first = serving == sorted(serving)
    return are_first and list(dict.fromkeys(urls)) == [mirror.url for mirror in registry.mirrors]


def _mirror_entries(file: HostsFile, registry: Registry) -> list[Entry]:
    """Return an entry for each wanted mirror. One that the file has keeps its settings."""
    existing: dict[str, Entry] = {}
    for entry in file.entries:
        if not entry.serves(registry.name):
            existing.setdefault(entry.api_root, entry)
    if registry.mirrors is None:
        return list(existing.values())
    return [existing.get(mirror.url) or Entry.for_mirror(mirror.url) for mirror in registry.mirrors]


def _upstream_entries(file: HostsFile, registry: Registry) -> list[Entry]:
    """Return the entries that pull from the registry itself. Refuse settings that need one."""
    entries = []
    for entry in file.entries:
        if entry.serves(registry.name) and entry.capabilities >= {"pull", "resolve"}:
            entries.append(entry)
    if not entries and registry.fallback is None and _says_how_to_connect(registry.access):
        if any(entry.serves(registry.name) for entry in file.entries):
            raise Refusal.of(hosts_reader.capabilities_finding(file.directory, registry.name))
        message = (
            f"{file.path} names only other servers for {registry.name}, "
            "so settings for the registry itself would have no effect."
        )
        fix = (
            "Take the `server` line out of that file, or give the registry an entry in "
            "nodemend_registries with `fallback: true`, or give the settings to the mirror."
        )
        raise Refusal(Code.IGNORED_CONFIG, message, fix)
    return entries


def _lift_limits(entries: list[Entry], access: Access) -> None:
    for entry in entries:
        if "path" in access.remove and entry.url:
            entry.url = without_path(entry.url)
            entry.fields.pop("override_path", None)
        if "digests_only" in access.remove and entry.capabilities & {"pull", "resolve"} == {"pull"}:
            entry.fields["capabilities"] = [*entry.fields["capabilities"], "resolve"]


def _lead_to_hubs_api(entries: list[Entry]) -> None:
    """containerd takes a URL as it is written, and this one is that of a web site."""
    for entry in entries:
        is_plain = not entry.fields.keys() - {"capabilities"}
        if entry.url and entry.api_root == f"https://{names.DOCKER_HUB}/v2" and is_plain:
            entry.url = f"https://{names.DOCKER_HUB_API}"


def _set_scheme(entries: list[Entry], registry: Registry) -> None:
    """Make the entries of the registry itself speak HTTP or HTTPS, as wanted."""
    access = registry.access
    host = names.api_host(registry.name)
    if access.transport == "http" and entries and not entries[0].is_http:
        for entry in entries:
            _set_url(entry, with_scheme(entry.url or host, "http"))
            for key in TLS_FIELDS:
                entry.fields.pop(key, None)
    elif access.transport in ("https", "unverified"):
        for entry in entries:
            is_in_place = access.transport == "unverified" and entry.fields.get("skip_verify")
            gains_tls = access.needs_tls_settings and entry is entries[0] and not is_in_place
            needs_url = names.is_loopback(registry.name) or gains_tls
            if entry.is_http or (entry.url is None and needs_url):
                _set_url(entry, with_scheme(entry.url or host, "https"))


def _set_url(entry: Entry, url: str) -> None:
    if entry.url is None:
        # These have not counted so far, and would from now on.
        entry.fields.pop("override_path", None)
        if not replace(entry, url=url).capabilities >= {"pull", "resolve"}:
            del entry.fields["capabilities"]
    entry.url = url


def _set_tls(certificates: Certificates, entries: list[Entry], access: Access) -> None:
    """Give a host's first entry what is wanted. Later ones follow only in settings they have."""
    if access.transport == "unverified" and entries:
        entries[0].fields["skip_verify"] = True
    for entry in entries:
        if access.transport == "https" and entry.fields.get("skip_verify"):
            del entry.fields["skip_verify"]
        certificates.edit(entry, access, may_add=entry is entries[0])
