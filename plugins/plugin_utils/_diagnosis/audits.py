"""Reaching a runtime's own audit."""

from __future__ import annotations

from .._runtimes.interface.audit import Audit
from .._runtimes.interface.runtime import Runtime
from .._runtimes.table import declaration_of, declarations


def audit_of(runtime: Runtime) -> Audit[Runtime]:
    return declaration_of(runtime.daemon).audit(runtime)


def audit_paths() -> list[str]:
    """Return what the audits want read at the first look, whichever runtime the node has."""
    paths: list[str] = []
    for declaration in declarations():
        paths += declaration.audit_paths
    return list(dict.fromkeys(paths))
