"""The certificate files that one hosts.toml names. A file elsewhere may be shared, so it is never written."""

from __future__ import annotations

import itertools
import posixpath

from ..._core.registry import Access, ClientPair
from ..._planning.draft import Draft
from ..shared import certs_directory
from .config import Layout
from .hosts_file import Entry, HostsFile


class Certificates:
    def __init__(self, files: Draft, layout: Layout, file: HostsFile, name: str) -> None:
        self._files = files
        self._layout = layout
        self._file = file
        self._name = name

    def _path(self, written: str) -> str:
        return self._layout.path(written, self._file.directory)

    def _is_local(self, written: str) -> bool:
        return posixpath.dirname(self._path(written)) == self._file.directory

    def paths(self, except_for: str | None = None) -> set[str]:
        """The files that are named, leaving out those of one host's entries."""
        entries = [each for each in self._file.entries if each.host(self._name) != except_for]
        return {self._path(written) for entry in entries for written in entry.certificate_files}

    def edit(self, entry: Entry, access: Access, *, may_add: bool) -> None:
        if access.ca and (may_add or entry.ca_files):
            self._set_ca(entry, access.ca)
        if access.client and (may_add or entry.client_files):
            self._set_client(entry, access.client)
        for removed, key in (("ca", "ca"), ("client_cert", "client")):
            if removed in access.remove:
                entry.fields.pop(key, None)

    def _set_ca(self, entry: Entry, ca: str) -> None:
        current = self._file.pem(self._files, self._layout, entry.ca_files)
        is_borrowed = not any(map(self._is_local, entry.ca_files))
        if certs_directory.trusts(current, ca, among_others=is_borrowed):
            return
        if len(entry.ca_files) != 1 or not self._may_overwrite(entry, entry.ca_files):
            [entry.fields["ca"]] = self._free_names(entry, "ca", ".crt")
        self._files.write(self._path(entry.ca_files[0]), ca)

    def _set_client(self, entry: Entry, pair: ClientPair) -> None:
        current = next(iter(entry.client_files), [])
        if pair.pem == self._file.pem(self._files, self._layout, current):
            return
        if len(set(current)) != 2 or not self._may_overwrite(entry, current):
            current = self._free_names(entry, "client", ".cert", ".key")
            entry.fields["client"] = [current]
        self._files.write(self._path(current[0]), pair.certificate)
        self._files.write(self._path(current[1]), pair.key, secret=True)

    def _may_overwrite(self, entry: Entry, written: list[str]) -> bool:
        shared = self.paths(except_for=entry.host(self._name))
        return all(self._is_local(each) and self._path(each) not in shared for each in written)

    def _free_names(self, entry: Entry, stem: str, *suffixes: str) -> list[str]:
        stem = stem if entry.serves(self._name) else f"{entry.host(self._name)}-{stem}"
        stems = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        candidates = ([each + suffix for suffix in suffixes] for each in stems)
        return next(each for each in candidates if self._may_overwrite(entry, each))

    def copy_in(self, entry: Entry, source: str) -> None:
        """Take copies of the files in another registry's directory, which may be removed one day."""

        def copied(written: str) -> str:
            directory, name = posixpath.split(self._path(written))
            text = self._files.text(f"{directory}/{name}") if directory == source else None
            if text is None:
                return written
            stem, suffix = posixpath.splitext(name.removeprefix(f"{entry.host(self._name)}-"))
            [name] = self._free_names(entry, stem, suffix)
            self._files.write(self._path(name), text, secret="PRIVATE KEY" in text)
            return name

        entry.rename_files(copied)
