"""The base of every action plugin: it turns options into requests, and runs the flow."""

from __future__ import annotations

import gc
import os
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ...module_utils._transaction.failure import unexpected
from .._core.archives import Archive
from .._core.fields import LARGEST_FILE, Fields
from .._core.findings import BadInput, Refusal
from .._core.node_result import FAILED, NodeResult
from .._flow import flow
from .._flow.failures import failure_finding
from .._flow.options import read_settings
from .._planning.requests import Request
from .._report.commands import Commands
from .._report.diffs import with_brief_certificates
from . import archives, dead_workers, late_imports, unfinished
from .ansible_internals import Action, Connection, temporary_directory
from .channel import Channel
from .control_planes import Batch
from .progress import Progress
from .rollout import Rollout
from .run_store import generated_change
from .stop_rules import Limits
from .values import plain, vaulted_values

if TYPE_CHECKING:
    from .._awx.job import Job

TaskResult = dict[str, object]  # what an action plugin returns to Ansible
Result = TypeVar("Result")

# Ansible imports this file in its main process, from which it forks a worker for each host.
dead_workers.start_watching()


class ControllerAction(Action):
    """What the public modules share with `action/_rollout.py`, which runs playbooks and roles."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> TaskResult:
        self.variables = task_vars or {}
        super().run(tmp, self.variables)
        self.node: str = plain(self.variables["inventory_hostname"])
        self._discovered_facts: dict[str, object] = {}
        # Collecting would copy Ansible's whole heap into this fork, and slow down large inputs.
        gc.disable()
        try:
            return self._perform_sharing_imports()
        finally:
            gc.enable()  # a loop goes on in the same fork

    def _perform_sharing_imports(self) -> TaskResult:
        if len(self.variables["ansible_play_hosts_all"]) <= self.variables["ansible_forks"]:
            return self.perform()  # every host has its worker already
        with late_imports.shared_with_later_workers(self.node):
            return self.perform()

    @abstractmethod
    def perform(self) -> TaskResult: ...

    def place(self, purpose: str) -> str:
        """Return a name for the play and the includes that led here.

        Unlike a task's id, it is the same in every batch.
        """
        return "\n".join([self.task.play_id(), purpose, *self.task.include_locations()])

    def batch(self) -> Batch:
        in_lockstep = self.task.runs_in_lockstep
        hosts = list(self.variables["ansible_play_batch"])
        if (self.task.runs_once and in_lockstep) or self.node not in hosts:
            hosts = [self.node]
        forks = self.variables["ansible_forks"]
        if self.task.throttle:
            forks = min(forks, self.task.throttle)
        return Batch(hosts, forks, in_lockstep)

    def commands(self) -> Commands:
        inventories = self.variables.get("ansible_inventory_sources") or ["inventory"]
        all_hosts = list(self.variables["groups"]["all"])
        commands = Commands.of_run(inventories, all_hosts, temporary_directory())
        job = self.awx_job()
        return job.launches(commands) if job else commands

    def awx_job(self) -> Job | None:
        if "awx_job_id" not in self.variables:
            return None
        from .._awx.job import Job

        return Job.read(self.variables, self.playbook_name())

    def playbook_name(self) -> str | None:
        """Return which of our playbooks is run, or None for a task of the user's own."""
        return None

    def for_operator(self, result: NodeResult) -> NodeResult:
        """Return the result with advice that can be followed where this run was started."""
        job = self.awx_job()
        return job.for_task(result, self.node) if job else result

    def supervised(
        self, rollout: Rollout, work: Callable[[Channel], Result]
    ) -> Result | NodeResult:
        """Run this host's work so that it has a result whatever happens."""
        channel = Channel(Connection(self, self.variables))
        result: Result | NodeResult
        with dead_workers.watched():
            try:
                result = work(channel)
            except Exception as error:
                result = rollout.abandon(self.node, failure_finding(unexpected(error).report))
            except BaseException:
                rollout.abandon(self.node)
                raise
            channel.close()
        self._discovered_facts = plain(channel.facts)
        return result

    def for_ansible(self, result: NodeResult) -> TaskResult:
        result = self.for_operator(result)
        if result.diff and self.task.shows_diff and not Display().verbosity:
            result = replace(result, diff=[with_brief_certificates(diff) for diff in result.diff])
        worded: TaskResult = plain(result.as_dict(with_diff=self.task.shows_diff))
        return self.with_facts(worded)

    def with_facts(self, task_result: TaskResult) -> TaskResult:
        """Add what Ansible discovered during the supervised work, so that it keeps it."""
        if not self._discovered_facts:
            return task_result
        return {**task_result, "ansible_facts": self._discovered_facts}

    def read_file(self, name: str, most: int = LARGEST_FILE) -> bytes | None:
        """Return a file on the controller, vaulted or not, or None if there is none."""
        path = self.find_file(name)
        if path is None:
            return None
        try:
            if path.stat().st_size > most:
                with path.open("rb") as file:
                    return file.read(most + 1)  # enough for the caller to refuse it
            return self.read_decrypted(path)
        except (AnsibleError, OSError):
            fix = "Check its permissions, and the vault password."
            raise BadInput(f"{path} cannot be read.", fix) from None

    def read_archive(self, name: str) -> Archive | None:
        path = self.find_file(name)
        return archives.read_once(os.path.abspath(path)) if path else None

    def find_file(self, name: str) -> Path | None:
        """Look where `copy` would, then in the working directory, then beside each inventory."""
        name = os.path.expanduser(name)
        directories = [*self.task.search_path(), os.getcwd(), self.variables.get("inventory_dir")]
        for source in self.variables.get("ansible_inventory_sources") or ():
            directories.append(source if os.path.isdir(source) else os.path.dirname(source))
        for directory in directories:
            if not directory:
                continue
            for candidate in (Path(directory, "files", name), Path(directory, name)):
                if os.path.isfile(candidate):
                    return candidate
        return None


class ModuleAction(ControllerAction):
    """A public module is its documentation, its `OPTIONS` and its `requests`."""

    OPTIONS: ClassVar[Sequence[str]]

    @abstractmethod
    def requests(self, options: Fields) -> list[Request]: ...

    def perform(self) -> TaskResult:
        rollout = Rollout.enter(self.place(self.task.action_and_location()), self.node)

        def plan_and_apply(channel: Channel) -> NodeResult:
            progress = Progress(rollout, self.node, channel, self._prepare)
            final_result = progress.plan(Limits())
            if final_result is not None:
                return final_result
            return progress.take_turn(self.batch(), self.commands())

        result = self.supervised(rollout, plan_and_apply)
        return self.for_ansible(result) | self.failure_keys(self.for_operator(result))

    def failure_keys(self, result: NodeResult) -> TaskResult:
        """Return the keys that make Ansible fail the task; none, if it succeeded."""
        if result.status == "unreachable":
            return {"unreachable": True, "msg": result.failure_message()}
        if result.status == "skipped" and not result.has_plan:
            # A playbook skips a node that lacks what it is about, but a module fails on it.
            return {"failed": True, "status": "refused", "msg": result.failure_message()}
        if result.status in (*FAILED, "not_attempted"):
            return {"failed": True, "msg": result.failure_message()}
        return {}

    def _prepare(self, channel: Channel, rehearses: bool) -> flow.Prepared:
        check_mode = rehearses or self.task.check_mode
        arguments = plain(self.task.arguments)
        try:
            options = Fields(
                arguments, self.OPTIONS, self.read_file, read_archive=self.read_archive
            )
            requests = self.requests(options)
            settings = read_settings(options, generated_change(), check_mode)
        except Refusal as refusal:
            return flow.Prepared(unfinished.refused(*refusal.findings))
        channel.timeout = settings.timeout
        secrets = [*options.secrets(), *vaulted_values(self.task.arguments)]
        return flow.prepare(channel, settings, requests, secrets)
