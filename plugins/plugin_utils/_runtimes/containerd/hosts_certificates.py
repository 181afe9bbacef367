"""The certificate files that one hosts.toml names.

Only those in its own directory are ever written, since a file elsewhere may be shared.
"""

from __future__ import annotations

import posixpath

from ..._core.registry import Access, ClientPair
from ..._planning.draft import Draft
from ..shared import certs_directory
from .config import Layout
from .hosts_file import Entry, HostsFile


class Certificates:
    def __init__(self, files: Draft, layout: Layout, file: HostsFile, registry: str) -> None:
        self._files = files
        self._layout = layout
        self._file = file
        self._registry = registry

    def paths(self, except_host: str | None = None) -> set[str]:
        """Return the files that are named, leaving out the entries of one host."""
        paths: set[str] = set()
        for entry in self._file.entries:
            if entry.host(self._registry) != except_host:
                paths.update(self._path(written) for written in entry.certificate_files)
        return paths

    def edit(self, entry: Entry, access: Access, *, may_add: bool) -> None:
        """Give an entry the wanted certificates. Without `may_add`, only renew those it has."""
        if access.ca and (may_add or entry.ca_files):
            self._set_ca(entry, access.ca)
        if access.client and (may_add or entry.client_files):
            self._set_client(entry, access.client)
        if "ca" in access.remove:
            entry.fields.pop("ca", None)
        if "client_cert" in access.remove:
            entry.fields.pop("client", None)

    def copy_in(self, entry: Entry, source_directory: str) -> None:
        """Take copies of the files in another registry's directory, which may be removed later."""
        entry.rename_files(lambda written: self._copy(entry, written, source_directory))

    def _copy(self, entry: Entry, written: str, source_directory: str) -> str:
        """Copy a file if it lies in that directory, and return what to call it from now on."""
        directory, name = posixpath.split(self._path(written))
        if directory != source_directory:
            return written
        text = self._files.text(f"{directory}/{name}")
        if text is None:
            return written
        stem, suffix = posixpath.splitext(name.removeprefix(f"{entry.host(self._registry)}-"))
        [new_name] = self._free_names(entry, stem, suffix)
        self._files.write(self._path(new_name), text, secret="PRIVATE KEY" in text)
        return new_name

    def _set_ca(self, entry: Entry, ca: str) -> None:
        ca_files = entry.ca_files
        current = self._file.pem(self._files, self._layout, ca_files)
        is_borrowed = not any(self._is_local(written) for written in ca_files)
        if certs_directory.trusts(current, ca, among_others=is_borrowed):
            return
        if len(ca_files) != 1 or not self._may_overwrite(entry, ca_files):
            ca_files = self._free_names(entry, "ca", ".crt")
            entry.fields["ca"] = ca_files[0]
        self._files.write(self._path(ca_files[0]), ca)

    def _set_client(self, entry: Entry, pair: ClientPair) -> None:
        client_files = entry.first_client_files
        if pair.is_in(self._file.pem(self._files, self._layout, client_files)):
            return
        if len(set(client_files)) != 2 or not self._may_overwrite(entry, client_files):
            client_files = self._free_names(entry, "client", ".cert", ".key")
            entry.fields["client"] = [client_files]
        self._files.write(self._path(client_files[0]), pair.certificate)
        self._files.write(self._path(client_files[1]), pair.key, secret=True)

    def _free_names(self, entry: Entry, stem: str, *suffixes: str) -> list[str]:
        """Return a file name with each suffix, numbered if another host has the plain ones."""
        if not entry.serves(self._registry):
            stem = f"{entry.host(self._registry)}-{stem}"
        file_names = [stem + suffix for suffix in suffixes]
        number = 1
        while not self._may_overwrite(entry, file_names):
            number += 1
            file_names = [f"{stem}-{number}{suffix}" for suffix in suffixes]
        return file_names

    def _may_overwrite(self, entry: Entry, file_names: list[str]) -> bool:
        shared = self.paths(except_host=entry.host(self._registry))
        return all(self._is_local(name) and self._path(name) not in shared for name in file_names)

    def _is_local(self, written: str) -> bool:
        return posixpath.dirname(self._path(written)) == self._file.directory

    def _path(self, written: str) -> str:
        return self._layout.path(written, self._file.directory)
