"""The CNI configuration: the network that the runtime gives to pods."""

from __future__ import annotations

import contextlib
import json
import re
from dataclasses import dataclass

from ..._core.findings import Refusal
from ..._planning.draft import Draft
from .distributions import cni_directories

PATHS = tuple(cni_directories())

_SUFFIXES = (".conf", ".conflist", ".json")
_NOT_FOR_PODS = re.compile(r"podman|nerdctl")


@dataclass(frozen=True)
class CniConfig:
    path: str = ""
    types: tuple[str, ...] = ()
    bridges: tuple[str, ...] = ()
    subnets: tuple[str, ...] = ()


def read_cni(files: Draft) -> CniConfig:
    """Return the first configuration by name that can be read, or an empty one."""
    for directory in cni_directories():
        for path in files.glob(f"{directory}/*"):
            if not path.endswith(_SUFFIXES) or _NOT_FOR_PODS.search(path):
                continue
            with contextlib.suppress(ValueError, RecursionError, Refusal):
                return _read_file(files, path)
    return CniConfig()


def _read_file(files: Draft, path: str) -> CniConfig:
    document = json.loads(files.lenient_text(path) or "")
    types = _values_of("type", document)
    bridges = _values_of("bridge", document)
    if not bridges and ("bridge" in types or "flannel" in types):
        bridges = ["cni0"]
    subnets = _values_of("subnet", document)
    return CniConfig(path, tuple(types), tuple(bridges), tuple(subnets))


def _values_of(key: str, document: object) -> list[str]:
    """Return every text that this key has, at any depth."""
    values = []
    if isinstance(document, list):
        for item in document:
            values += _values_of(key, item)
    elif isinstance(document, dict):
        for name, value in document.items():
            if name == key and isinstance(value, str):
                values.append(value)
            else:
                values += _values_of(key, value)
    return values
