"""export: what is in force on each node, as inventory. `_rollout/exporting.py` writes the files."""

from __future__ import annotations

from .._core.fields import Fields
from .._core.findings import BadInput
from .._export.query import Export
from .._planning.requests import Request

VARIABLES = ("export_dir", "runtime", "prove", "timeout")


def requests(variables: Fields) -> list[Request]:
    folder = variables.text("export_dir")
    if not folder or not folder.isprintable():
        message = f"{variables.label('export_dir')} does not name a folder."
        raise BadInput(
            message, "Give the one that is to get the files: `-e nodemend_export_dir=DIR`."
        )
    return [Export(folder)]
