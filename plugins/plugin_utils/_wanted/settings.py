"""How a request is to be carried out, whatever it asks for."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._findings import BadInput, Finding
from .fields import Fields

RUNTIMES = ("containerd", "crio", "docker", "k3s", "microk8s", "rke2")
CHANGE_OPTIONS = ("activate", "allow_disruption", "change", "timeout")
DEFAULT_TIMEOUT = 120


@dataclass(frozen=True)
class Settings:
    change: str
    runtime: str = "auto"
    method: str = "auto"
    prove: bool = True
    activate: bool = True
    allow_disruption: bool = False
    timeout: int = DEFAULT_TIMEOUT
    check_mode: bool = False
    warnings: tuple[Finding, ...] = ()  # about the input, for every node's result


def read_settings(fields: Fields, generated_change: str, check_mode: bool) -> Settings:
    activate = fields.flag("activate") is not False
    return Settings(
        change=read_change(fields) or generated_change,
        runtime=fields.choice("runtime", ("auto", "all", *RUNTIMES)) or "auto",
        method=fields.choice("method", ("auto", "hosts", "legacy")) or "auto",
        prove=activate and fields.flag("prove") is not False,
        activate=activate,
        allow_disruption=bool(fields.flag("allow_disruption")),
        timeout=fields.number("timeout", DEFAULT_TIMEOUT, lowest=1),
        check_mode=check_mode,
        warnings=tuple(fields.warnings()),
    )


def read_change(fields: Fields) -> str | None:
    change = fields.text("change")
    if change and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", change):
        fix = "Use up to 64 letters, digits, dots, dashes and underscores."
        raise BadInput(f"{fields.label('change')} is not a change id.", fix)
    return change
