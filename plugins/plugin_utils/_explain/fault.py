"""What one record says is wrong, before repeats are folded."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

from .._findings import Severity


@dataclass(frozen=True)
class Fault:
    code: str
    severity: Severity
    message: str
    fix: str
    text: str
    shown_by: Callable[[str], object] = field(repr=False)
    """Tells whether a piece of `text` shows the fault, to choose the evidence."""
    image: str | None = None
    registry: str | None = None
    cause: str | None = None


def command(playbook: str, **variables: str) -> str:
    """Values must be validated names: Ansible splits `-e` on spaces and templates it, whatever the shell's quoting."""
    words = ["ansible-playbook", "-i", "inventory", f"playbooks/{playbook}.yml"]
    for name, value in variables.items():
        words += ["-e", f"nodemend_{name}={value}"]
    return shlex.join(words)
