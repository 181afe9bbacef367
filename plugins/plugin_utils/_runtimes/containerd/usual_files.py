"""The registries that containerd's usual files name, read without knowing its version."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from ..._core import names
from ..._planning.draft import Draft
from ..shared.certs_directory import registry_directories

# config.py has these too, but a node with another runtime should not have to import it.
_CONFIG = "/etc/containerd/config.toml"
_HOSTS_DIRECTORY = "/etc/containerd/certs.d"
_REGISTRY_TABLE = re.compile(
    r"""^[ \t]*\[plugins\.[^#\n]*registry\.(?:mirrors|configs)\.["']([^"'\n]+)""", re.MULTILINE
)


def registries_in_usual_files(
    files: Draft, except_directories: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Yield each registry's name, and the place that names it."""
    for name in registry_tables_in(files, _CONFIG):
        yield name, _CONFIG
    if _HOSTS_DIRECTORY not in except_directories:
        yield from registry_directories(files, _HOSTS_DIRECTORY)


def registry_tables_in(files: Draft, path: str) -> list[str]:
    """Return the registries that have a legacy table in a file, which need not be valid TOML."""
    hosts = _REGISTRY_TABLE.findall(files.text_if_readable(path))
    return list(dict.fromkeys(names.canonical(host) for host in hosts))
