"""The registries that Docker's usual files name, read without a Docker to ask."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from ..._core import names
from ..._core.findings import Refusal
from ..._formats import json_file
from ..._planning.draft import Draft
from ..shared.certs_directory import DOCKER_CERTS, registry_directories
from .daemon_json import DAEMON_JSON, INSECURE, MIRRORS

_ADDRESS_RANGE = re.compile(r"/\d+$")


def registries_in_usual_files(
    files: Draft, except_directories: Collection[str]
) -> Iterator[tuple[str, str]]:
    for name in _registries_in_daemon_json(files):
        yield name, DAEMON_JSON
    if DOCKER_CERTS not in except_directories:
        yield from registry_directories(files, DOCKER_CERTS)


def _registries_in_daemon_json(files: Draft) -> Iterator[str]:
    try:
        settings = files.load(DAEMON_JSON, json_file)
    except Refusal:
        return
    insecure = settings.get(INSECURE)
    if isinstance(insecure, list):
        for entry in insecure:
            if not _ADDRESS_RANGE.search(str(entry)):
                yield names.host_of(str(entry))
    if settings.get(MIRRORS):
        yield names.DOCKER_HUB
