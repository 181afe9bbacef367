"""Running the private module on a node, with its requests and replies kept out of every log."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils._files import Json
from .._findings import Refusal

_NO_PYTHON = re.compile(
    r"(?i)python[\d.]*:? .*(not found|no such file)|interpreter .* not found|SyntaxError|requires.*python"
)
_NO_SUDO = re.compile(r"(?i)sudo|become|privilege escalation|\bsu: ")


class Unreachable(Refusal):
    def __init__(self) -> None:
        # Ansible censors its own message, along with the reply that it might hold.
        fix = "See why with `ansible NODE -m ping`, then run again."
        super().__init__("node-unreachable", "Ansible could not connect to the node.", fix)


class Channel:
    def __init__(self, action: Any, task_vars: dict[str, Any]) -> None:
        self._action = action
        self._task_vars = task_vars
        self.facts: Json = {}  # the interpreter that Ansible discovered, so that it need not look again

    def observe(self, request: Json) -> Json:
        return self._run("observe", request)

    def apply(self, request: Json) -> Json:
        return self._run("apply", request)

    def _run(self, step: str, request: Json) -> Json:
        arguments = {"step": step, "request": json.dumps(request)}
        try:
            with self._unlogged():
                result = self._action._execute_module("nodemend.k8s._node", arguments, task_vars=self._task_vars)
        except AnsibleError as error:
            if isinstance(error, AnsibleConnectionFailure) and not re.search("privilege escalation", str(error)):
                raise Unreachable from None
            raise _cannot_run(str(error)) from None
        self.facts.update(result.get("ansible_facts", {}))
        if "reply" not in result:
            raise _cannot_run(" ".join(str(result.get(key, "")) for key in ("msg", "module_stderr", "module_stdout")))
        reply: Json = json.loads(result["reply"])
        return reply

    @contextlib.contextmanager
    def _unlogged(self) -> Iterator[None]:
        """The task's flag quiets the node's log; the connection's keeps SSH from printing the reply at -vvv."""
        holders = (self._action._task, self._action._connection._play_context)
        saved = [holder.no_log for holder in holders]
        for holder in holders:
            holder.no_log = True
        try:
            yield
        finally:
            for holder, value in zip(holders, saved, strict=True):
                holder.no_log = value


def _cannot_run(output: str) -> Refusal:
    """`output` is only classified, never shown: it may hold a reply that was cut off."""
    output = output.partition('{"reply"')[0]
    if _NO_PYTHON.search(output):
        fix = (
            "Install python3 there, or set ansible_python_interpreter. A Python older than 3.8 needs ansible-core 2.16."
        )
        return Refusal("no-python", "The node has no Python that Ansible and nodemend can use (3.6 or later).", fix)
    if _NO_SUDO.search(output):
        fix = "Connect as root (ansible_user=root), or as a user with sudo; add -K if that needs a password."
        return Refusal("not-root", "nodemend could not become root on the node.", fix)
    if "No space left" in output or "Failed to create" in output:
        return Refusal(
            "write-failed", "Ansible could not write its own temporary files on the node.", "Free some space."
        )
    fix = "Check the node with `ansible NODE -b -m ping`, then run again."
    return Refusal("module-failed", "The module ended on the node without a reply.", fix)
