"""References to secrets, as `export` writes them for the operator to fill in.

One that is not filled in evaluates to a mark with its name, where Ansible would stop the run.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from .catalogue import Code
from .findings import Finding, Refusal

NAME = re.compile(r"vault_[a-z0-9_]{1,100}")
_MARK = "unfilled:"


class Unfilled(NamedTuple):
    name: str
    owner: str  # the user's name, or the certificate, that the secret goes with


def mark(name: str) -> str:
    return _MARK + name


def template(name: str) -> str:
    return f"{{{{ {name} | default('{mark(name)}', true) }}}}"


def unfilled_name(text: str | None) -> str | None:
    """Return the reference's name, if the text is its mark."""
    before, _mark, name = (text or "").partition(_MARK)
    return name if not before and NAME.fullmatch(name) else None


def not_on_node(name: str, what: str) -> Refusal:
    message = f"{name} is not filled in, and the node does not have {what}."
    return Refusal(Code.UNFILLED_SECRET, message, _how_to_fill(name))


def kept(name: str) -> Finding:
    message = f"{name} is not filled in, so the node keeps the secret that it has."
    return Finding(Code.UNFILLED_SECRET, "note", message, _how_to_fill(name))


def _how_to_fill(name: str) -> str:
    return f"Set {name} among the inventory's variables, and encrypt it with Ansible Vault."
