"""The base of every action plugin: it turns options into requests, and runs the flow."""

from __future__ import annotations

import json
import os
import re
import shlex
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from ansible.errors import AnsibleError
from ansible.playbook.task_include import TaskInclude
from ansible.plugins.action import ActionBase

from ...module_utils._files import MAX_FILE_SIZE, Json
from ...module_utils._transaction.failure import unexpected
from .._core.catalogue import Code
from .._core.fields import Fields
from .._core.findings import BadInput, Finding, Refusal
from .._core.secrets import given_secrets
from .._flow import flow, results
from .._flow.options import read_settings
from .._planning.requests import Request
from .._report.commands import Commands
from .channel import Channel
from .control_planes import Batch
from .processes import in_child_process
from .progress import Progress
from .rollout import Limits, Rollout
from .run_store import generated_change
from .vaulted import vaulted_values


def plain(value: Any) -> Any:
    """Built-in types only, with vaulted values decrypted and Ansible's tags and wrappers left behind."""
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return json.loads(json.dumps(value, default=str))


class ControllerAction(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Json:
        self.variables = task_vars or {}
        super().run(tmp, self.variables)
        self.node: str = plain(self.variables["inventory_hostname"])
        return self.perform()

    @abstractmethod
    def perform(self) -> Json: ...

    def place(self, purpose: str) -> str:
        """Return a name for the play and the includes that led here. Unlike a task's id, every batch has the same."""
        parts = [self._task.get_play()._uuid, purpose]
        parent = self._task._parent
        while parent is not None:
            if isinstance(parent, TaskInclude):
                parts.append(parent.get_path())
            parent = parent._parent
        return "\n".join(parts)

    def batch(self) -> Batch:
        in_lockstep = not re.search("free|host_pinned", self._task.get_play().strategy)
        hosts = list(self.variables["ansible_play_batch"])
        if (self._task.run_once and in_lockstep) or self.node not in hosts:
            hosts = [self.node]
        forks = self.variables["ansible_forks"]
        return Batch(hosts, min(forks, self._task.throttle or forks), in_lockstep)

    def supervised(self, rollout: Rollout, work: Callable[[Channel], Json]) -> Json:
        """Run this host's work so that it has a result even if the work raises or its process dies."""

        def in_child() -> Json:
            channel = Channel(self, self.variables)
            try:
                result = self.for_ansible(work(channel))
            except Exception as error:
                result = rollout.abandon(self.node, _internal_error(error))
            channel.close()
            return {**result, "ansible_facts": channel.facts} if channel.facts else result

        result = None
        try:
            result = in_child_process(in_child)
        finally:
            if result is None:
                result = rollout.abandon(self.node)
        return result

    def read_file(self, name: str) -> bytes | None:
        """A file on the controller, vaulted or not: where `copy` would look, then from here, then by the inventory."""
        name = os.path.expanduser(name)
        places = [*self._task.get_search_path(), os.getcwd(), self.variables.get("inventory_dir")]
        candidates = (
            Path(place, folder, name) for place in places if place for folder in ("files", "")
        )
        path = next((candidate for candidate in candidates if os.path.isfile(candidate)), None)
        if path is None:
            return None
        try:
            if path.stat().st_size > MAX_FILE_SIZE:
                raise BadInput(
                    f"{path} is larger than the 1 MiB limit.", "Name the certificate file itself."
                )
            # The loader's public get_real_file would write a vaulted file to disk in clear.
            content: bytes = self._loader._get_file_contents(str(path))[0]
        except (AnsibleError, OSError):
            raise BadInput(
                f"{path} cannot be read.", "Check its permissions, and the vault password."
            ) from None
        return content

    def for_ansible(self, result: Json) -> Json:
        return {
            key: value
            for key, value in result.items()
            if key != "undoable" and (key != "diff" or self._task.diff)
        }

    def _transfer_data(self, remote_path: str, data: bytes) -> str:
        """With pipelining off, Ansible would pass the module and its secrets through a file on the controller."""
        if not self._connection.has_pipelining:
            super()._transfer_data(remote_path, data)
            return remote_path
        command = f"umask 077 && cat > {shlex.quote(remote_path)}"
        done = self._low_level_execute_command(command, sudoable=False, in_data=data)
        if done["rc"] != 0:
            raise AnsibleError("Failed to create the module's file.")
        return remote_path


class ModuleAction(ControllerAction):
    """A public module is its documentation, its `OPTIONS` and its `requests`."""

    OPTIONS: ClassVar[Sequence[str]]

    @abstractmethod
    def requests(self, options: Fields) -> list[Request]: ...

    def perform(self) -> Json:
        rollout = Rollout.enter(
            self.place(f"{self._task.action} {self._task.get_path()}"), self.node
        )
        result = self.supervised(rollout, partial(self._plan_and_apply, rollout))
        return result | _verdict(result)

    def _plan_and_apply(self, rollout: Rollout, channel: Channel) -> Json:
        progress = Progress(rollout, self.node, channel, partial(self._prepare, channel))
        if result := progress.plan(Limits()):
            return result
        return progress.take_turn(self.batch(), Commands.of_run(self.variables))

    def _prepare(self, channel: Channel) -> flow.Prepared:
        arguments = plain(self._task.args)
        try:
            options = Fields(arguments, self.OPTIONS, self.read_file)
            settings = read_settings(options, generated_change(), self._task.check_mode)
            requests = self.requests(options)
        except Refusal as refusal:
            return flow.Prepared(results.refused(generated_change(), "refused", [refusal.finding]))
        channel.timeout = settings.timeout
        return flow.prepare(
            channel,
            settings,
            requests,
            [*given_secrets(arguments), *vaulted_values(self._task.args)],
        )


def _internal_error(error: Exception) -> Finding:
    report = unexpected(error).report
    return Finding(
        Code(report["code"]),
        "error",
        report["message"],
        Code(report["code"]).advice,
        report["evidence"],
    )


def _verdict(result: Json) -> Json:
    status = result["status"]
    if status == "unreachable":
        return {"unreachable": True, "msg": results.failure_message(result)}
    if status == "skipped" and "registries" not in result:
        status = "refused"
    if status in (*results.FAILED, "not_attempted"):
        return {"failed": True, "status": status, "msg": results.failure_message(result)}
    return {}
