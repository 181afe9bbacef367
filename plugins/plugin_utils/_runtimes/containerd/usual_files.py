"""The registries that containerd's usual files name, read without knowing its version."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from ..._core import names
from ..._planning.draft import Draft
from ..shared.certs_directory import registry_directories

HOME = "/etc/containerd"
_REGISTRY_TABLE = re.compile(
    r"""^[ \t]*\[plugins\.[^#\n]*registry\.(?:mirrors|configs)\.["']([^"'\n]+)""", re.MULTILINE
)


def registries_in_usual_files(
    files: Draft, except_directories: Collection[str]
) -> Iterator[tuple[str, str]]:
    config = f"{HOME}/config.toml"
    for name in registry_tables_in(files, config):
        yield name, config
    if f"{HOME}/certs.d" not in except_directories:
        yield from registry_directories(files, f"{HOME}/certs.d")


def registry_tables_in(files: Draft, path: str) -> list[str]:
    hosts = _REGISTRY_TABLE.findall(files.text_if_readable(path))
    return list(dict.fromkeys(names.canonical(host) for host in hosts))
