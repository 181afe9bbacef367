"""The directories below `config_path`, and which of them a registry gets."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ..._core import names
from ..._core.route import Route
from ..._planning.draft import Draft
from ..shared.certs_directory import DEFAULT_DIRECTORY
from . import hosts_reader
from .config import Layout
from .hosts_file import HostsFile

FIRST_WITH_DEFAULT = (1, 6, 17)


def directory_names(name: str) -> list[str]:
    """Return the names that a registry's directory may have, as containerd tries them."""
    if name == names.EVERY_OTHER:
        return [DEFAULT_DIRECTORY]
    host, port = names.split_port(name)
    if port:
        return [f"{host}_{port}_", name]
    return [name]


def _registry_name(directory_name: str) -> str:
    if directory_name == DEFAULT_DIRECTORY:
        return names.EVERY_OTHER
    return re.sub(r"_(\d+)_$", r":\1", directory_name)


class Hosts:
    def __init__(self, files: Draft, layout: Layout, roots: list[str]) -> None:
        self.files = files
        self.layout = layout
        self.roots = roots

    def directory(self, name: str) -> str | None:
        """Return the one directory that containerd uses for a registry, which may be `_default`."""
        candidates = directory_names(name)
        if self.layout.binary >= FIRST_WITH_DEFAULT:
            candidates.append(DEFAULT_DIRECTORY)
        for root in self.roots:
            for candidate in candidates:
                if self.files.is_directory(f"{root}/{candidate}"):
                    return f"{root}/{candidate}"
        return None

    def own_directory(self, name: str) -> str | None:
        """Return the directory that containerd uses for a registry, if it is named after it."""
        directory = self.directory(name)
        if directory and posixpath.basename(directory) in directory_names(name):
            return directory
        return None

    def new_directory(self, name: str) -> str:
        return f"{self.roots[0]}/{directory_names(name)[-1]}"

    def registries(self) -> set[str]:
        listings = {root: self.files.names(root) for root in self.roots}
        registries = set()
        for root, listing in listings.items():
            for name in listing:
                if self.files.is_directory(f"{root}/{name}"):
                    registries.add(_registry_name(name))
        return registries

    def in_force(self, name: str) -> HostsFile:
        """Return the settings that containerd has for a registry, which may be none."""
        directory = self.directory(name)
        if not directory:
            return HostsFile("/")
        return hosts_reader.read_in_force(self.files, directory, self.layout.binary)

    def route(self, name: str) -> Route:
        return self.in_force(name).route(self.files, self.layout, name)

    def accepted_files(self) -> Iterator[tuple[str, HostsFile]]:
        """Yield each registry that has settings of its own which containerd accepts, and those."""
        for name in sorted(self.registries()):
            directory = self.own_directory(name)
            if directory and not hosts_reader.is_rejected(
                self.files, directory, self.layout.binary
            ):
                yield name, self.in_force(name)
