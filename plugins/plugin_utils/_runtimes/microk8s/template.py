"""containerd-template.toml, and the containerd.toml that each start makes of it."""

from __future__ import annotations

import re
from typing import Any

from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.tables import Key
from ..._formats.toml import toml_file
from ..._planning.draft import Draft
from .snap import ARGS

TEMPLATE = f"{ARGS}/containerd-template.toml"
GENERATED = f"{ARGS}/containerd.toml"

_PLACEHOLDER = re.compile(r"\$\{(?:SNAP|SNAP_DATA|SNAPSHOTTER|RUNTIME|RUNTIME_TYPE)\}")


def has_placeholder(value: Any) -> bool:
    return bool(_PLACEHOLDER.search(str(value)))


def differences(files: Draft) -> list[Key] | None:
    """The settings in which the generated file departs from the template. None if it is not even TOML."""
    if files.content(GENERATED) is None:
        return []
    template = dict(tables.leaves(files.load(TEMPLATE, toml_file, Code.CONTAINERD_CONFIG)))
    try:
        generated = dict(tables.leaves(files.load(GENERATED, toml_file)))
    except Refusal:
        return None
    keys = [key for key in {**template, **generated} if not has_placeholder(key)]
    renamed = [key for key in template if has_placeholder(key)]
    return [
        key
        for key in keys
        if not _renders_as(template.get(key), generated.get(key))
        and not any(_renders_as(list(each), list(key)) for each in renamed)
    ]


def _renders_as(written: Any, generated: Any) -> bool:
    if isinstance(written, list) and isinstance(generated, list):
        return len(written) == len(generated) and all(map(_renders_as, written, generated))
    if isinstance(written, str) and isinstance(generated, str):
        return bool(re.fullmatch(".*".join(map(re.escape, _PLACEHOLDER.split(written))), generated))
    return bool(written == generated) or has_placeholder(written)
