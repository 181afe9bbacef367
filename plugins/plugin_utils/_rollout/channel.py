"""Running the private module on a node, with a deadline, and with its requests and replies kept out of every log."""

from __future__ import annotations

import contextlib
import json
import re
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Refusal
from .._core.settings import DEFAULT_TIMEOUT
from .processes import Expired, deadline
from .run_store import Table

_MARGIN = 15  # seconds beyond the operator's timeout, for connecting and for starting Python
_LONGEST_LOOK = 300
_SECONDS_PER_QUESTION = 5
_LONGEST_CHANGE = 3600
_NO_PYTHON = re.compile(
    r"(?i)python[\d.]*:? .*(not found|no such file)|interpreter .* not found|SyntaxError|requires.*python"
)
_NO_SUDO = re.compile(r"(?i)sudo|become|privilege escalation|\b(su|doas):? ")
# sudo prints these, and then runs the command all the same.
_SUDO_WARNING = re.compile(r"sudo: (unable to (resolve host|send audit message)|setrlimit).*")


class Unreachable(Refusal):
    def __init__(
        self, message: str = "Ansible could not connect to the node.", evidence: str = ""
    ) -> None:
        # Ansible censors its own message, along with the reply that it might hold.
        fix = "See why with `ansible NODE -b -m ping`, then run again."
        super().__init__(Code.NODE_UNREACHABLE, message, fix, evidence)


class Channel:
    def __init__(self, action: Any, task_vars: dict[str, Any]) -> None:
        self._action = action
        self._connection = action._connection
        self._task_vars = task_vars
        self._has_answered = False
        self.timeout = DEFAULT_TIMEOUT
        self.was_lost = False  # as opposed to a node that was down all along
        self.facts: Json = {}  # the interpreter that Ansible discovered, so that it need not look again
        self._root_logins = Table("root-logins")
        self._login = f"{action._get_remote_user()}@{action._task.delegate_to or task_vars['inventory_hostname']}"
        if self._login in self._root_logins:
            self._connection.set_become_plugin(None)

    def observe(self, request: Json) -> Json:
        limit = self.timeout + _LONGEST_LOOK + _SECONDS_PER_QUESTION * len(request["questions"])
        try:
            return self._run("observe", request, limit)
        except Refusal as refusal:
            if refusal.finding.code != Code.NOT_ROOT or not self._connection.become:
                raise
            # Without ansible_user, Ansible cannot tell that SSH logs in as root, who needs no sudo.
            self._connection.set_become_plugin(None)
            reply = self._run("observe", request, limit)
            if reply.get("failure", {}).get("code") == Code.NOT_ROOT:
                raise
            self._root_logins.put(self._login)
            return reply

    def apply(self, request: Json) -> Json:
        self.timeout = request["timeout"]
        try:
            return self._run("apply", request, _LONGEST_CHANGE + 10 * self.timeout)
        except Unreachable:
            raise
        except Refusal:
            # Python and sudo worked for planning. Whatever they print now, the change may have begun.
            raise _no_reply() from None

    def close(self) -> None:
        """Remove Ansible's temporary files from the node. Ansible itself would do it with no deadline."""
        if self._connection._shell.tmpdir:
            with contextlib.suppress(AnsibleError, Unreachable), self._answering():
                self._action.cleanup()

    def _run(self, step: str, request: Json, limit: float) -> Json:
        """A node that needs longer says so in good time, so that one that is slow is not taken for one that is lost."""
        give_up = time.monotonic() + limit
        reply = self._call(step, request)
        while "working" in reply:
            if time.monotonic() > give_up:
                self.was_lost = True
                raise Unreachable("The node never finished its work.", f"waited {limit:g} seconds")
            reply = self._call("collect", {"ticket": reply["working"]})
        return reply

    def _call(self, step: str, request: Json) -> Json:
        patience = min(max(self.timeout // 4, 2), 30)
        arguments = {"step": step, "request": json.dumps(request), "patience": patience}
        try:
            with self._unlogged(), self._answering():
                result = self._action._execute_module(
                    "nodemend.k8s._node", arguments, task_vars=self._task_vars
                )
        except AnsibleError as error:
            if "waiting for privilege escalation" in str(error):
                raise self._went_silent(
                    "Ansible's own timeout ended its wait to become root"
                ) from None
            if isinstance(error, AnsibleConnectionFailure):
                self.was_lost = self._has_answered
                raise Unreachable from None
            raise _cannot_run(str(error)) from None
        self.facts.update(result.get("ansible_facts", {}))
        if "reply" not in result:
            raise _cannot_run(
                "\n".join(
                    str(result.get(key, "")) for key in ("msg", "module_stderr", "module_stdout")
                )
            )
        self._has_answered = True
        reply: Json = json.loads(result["reply"])
        return reply

    @contextlib.contextmanager
    def _answering(self) -> Iterator[None]:
        seconds = self.timeout + _MARGIN
        try:
            with deadline(seconds):
                yield
        except Expired:
            raise self._went_silent(f"waited {seconds} seconds") from None

    def _went_silent(self, evidence: str) -> Unreachable:
        self.was_lost = True
        self._connection._shell.tmpdir = None
        if self._connection.transport == "ssh":
            # The shared connection would otherwise wait for ever, and so would each later run that joins it.
            ssh = self._connection.get_option("ssh_executable")
            command = self._connection._build_command(
                ssh, "ssh", "-O", "exit", self._connection.host
            )
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(
                    command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False
                )
        return Unreachable("The node stopped answering.", evidence)

    @contextlib.contextmanager
    def _unlogged(self) -> Iterator[None]:
        """The task's flag quiets the node's log; the connection's keeps SSH from printing the reply at -vvv."""
        holders = (self._action._task, self._connection._play_context)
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
    output = _SUDO_WARNING.sub("", output.partition('{"reply"')[0])
    if _NO_PYTHON.search(output):
        fix = "Install python3 there, or set ansible_python_interpreter. A Python older than 3.8 needs ansible-core 2.16."
        return Refusal(
            Code.NO_PYTHON,
            "The node has no Python that Ansible and nodemend can use (3.6 or later).",
            fix,
        )
    if _NO_SUDO.search(output):
        fix = "Connect as root (ansible_user=root), or as a user with sudo; add -K if that needs a password."
        return Refusal(Code.NOT_ROOT, "nodemend could not become root on the node.", fix)
    if "No space left" in output or "Failed to create" in output:
        return Refusal(
            Code.WRITE_FAILED,
            "Ansible could not write its own temporary files on the node.",
            "Free some space.",
        )
    return _no_reply()


def _no_reply() -> Refusal:
    fix = "Check the node with `ansible NODE -b -m ping`, then run again."
    return Refusal(Code.MODULE_FAILED, "The module ended on the node without a reply.", fix)
