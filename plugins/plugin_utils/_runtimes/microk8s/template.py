"""containerd-template.toml, and the containerd.toml that each start makes of it."""

from __future__ import annotations

import re
from typing import Any

from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.tables import Key
from ..._formats.toml import toml_file
from ..._planning.draft import Draft, parsing
from .snap import ARGS

TEMPLATE = f"{ARGS}/containerd-template.toml"
GENERATED = f"{ARGS}/containerd.toml"

_PLACEHOLDER = re.compile(r"\$\{(?:SNAP|SNAP_DATA|SNAPSHOTTER|RUNTIME|RUNTIME_TYPE)\}")


def has_placeholder(value: Any) -> bool:
    return bool(_PLACEHOLDER.search(str(value)))


def differences(files: Draft) -> list[Key] | None:
    """Return the settings in which the generated file departs from the template.

    Return None if the generated file is not even TOML.
    """
    if files.content(GENERATED) is None:
        return []
    template = _settings_in(files, TEMPLATE)
    try:
        generated = _settings_in(files, GENERATED)
    except Refusal:
        return None

    # A table's name may have a placeholder too. What is in such a table is not compared.
    patterns = [leaf for leaf in template if has_placeholder(leaf)]
    differing = []
    for leaf in {**template, **generated}:
        if has_placeholder(leaf) or _renders_as(template.get(leaf), generated.get(leaf)):
            continue
        if not any(_renders_as(list(pattern), list(leaf)) for pattern in patterns):
            differing.append(leaf)
    return differing


def _settings_in(files: Draft, path: str) -> dict[Key, Any]:
    with parsing(path, Code.CONTAINERD_CONFIG):
        return dict(tables.leaves(toml_file.load(files.lenient_text(path) or "")))


def _renders_as(written: Any, generated: Any) -> bool:
    """Return whether the launcher could have made one value of the other."""
    if isinstance(written, list) and isinstance(generated, list):
        if len(written) != len(generated):
            return False
        return all(_renders_as(*pair) for pair in zip(written, generated, strict=True))
    if isinstance(written, str) and isinstance(generated, str):
        fixed_parts = [re.escape(part) for part in _PLACEHOLDER.split(written)]
        return bool(re.fullmatch(".*".join(fixed_parts), generated))
    return bool(written == generated) or has_placeholder(written)
