"""Reading the options that say how a request is to be carried out."""

from __future__ import annotations

import re

from .._core.fields import Fields
from .._core.findings import BadInput
from .._core.settings import DEFAULT_TIMEOUT, Settings
from .._runtimes.table import runtime_names

CHANGE_OPTIONS = ("activate", "allow_disruption", "change", "timeout")
_CHANGE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def read_settings(fields: Fields, generated_change: str, check_mode: bool) -> Settings:
    activate = fields.flag("activate") is not False
    return Settings(
        change=read_change(fields) or generated_change,
        runtime=fields.choice("runtime", ("auto", "all", *runtime_names())) or "auto",
        method=fields.choice("method", ("auto", "hosts", "legacy")) or "auto",
        prove=activate and fields.flag("prove") is not False,
        activate=activate,
        allow_disruption=bool(fields.flag("allow_disruption")),
        drain=bool(fields.flag("drain")),
        timeout=fields.number("timeout", DEFAULT_TIMEOUT, lowest=1),
        check_mode=check_mode,
        warnings=(*fields.warnings(), *fields.bound_logins.notes_on_unused()),
    )


def read_change(fields: Fields) -> str | None:
    change = fields.text("change")
    if change and not _CHANGE_ID.fullmatch(change):
        fix = "Use up to 64 letters, digits, dots, dashes and underscores."
        raise BadInput(f"{fields.label('change')} is not a change id.", fix)
    return change
