"""Telling why a module gave no reply."""

from __future__ import annotations

import re

from .._core.catalogue import Code
from .._core.findings import Refusal

_NO_SUDO = re.compile(r"sudo|become|privilege escalation|\b(su|doas):? ", re.IGNORECASE)
# sudo prints these, and then runs the command all the same.
_SUDO_WARNING = re.compile(r"sudo: (unable to (resolve host|send audit message)|setrlimit).*")


def cannot_run(output: str) -> Refusal:
    """Return the refusal that fits what Ansible and the node printed.

    The output is only classified, never shown: it may hold a reply that was cut off.
    """
    before_reply = output.partition('{"reply"')[0]
    errors = _SUDO_WARNING.sub("", before_reply)
    if "must have a tty" in errors:
        message = "sudo on the node wants a terminal, which Ansible's pipelining does not give it."
        fix = "Set ansible_pipelining to false for it, or take `requiretty` out of its sudoers."
        return Refusal(Code.NOT_ROOT, message, fix)
    if _NO_SUDO.search(errors):
        fix = (
            "Connect as root (ansible_user=root), or as a user with sudo; "
            "add -K if that needs a password."
        )
        return Refusal(Code.NOT_ROOT, "nodemend could not become root on the node.", fix)
    if "No space left" in errors or "Failed to create" in errors:
        message = "Ansible could not write its own temporary files on the node."
        return Refusal(Code.WRITE_FAILED, message, "Free some space.")
    return no_reply()


def no_reply() -> Refusal:
    fix = "Check the node with `ansible NODE -b -m ping`, then run again."
    return Refusal(Code.MODULE_FAILED, "The module ended on the node without a reply.", fix)
