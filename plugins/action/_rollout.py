"""The steps that every playbook and role is made of.

`roles/shared_steps/tasks` and `playbooks/_*.yml` run them in this order:

    plan       on every host: read its variables, look at it, and store a plan
    apply      on the hosts that need a change, batch by batch
    report_*   write the report, and show the summary or keep it for the end of a failed run
    fail_hosts fail the hosts that need attention

No host fails before `fail_hosts`, or Ansible would end the run without a report.
"""

from __future__ import annotations

import atexit
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..plugin_utils._core import libraries
from ..plugin_utils._core.bound_logins import BoundLogins
from ..plugin_utils._core.fields import Fields
from ..plugin_utils._core.findings import Refusal
from ..plugin_utils._core.node_result import FAILED, NodeResult
from ..plugin_utils._core.settings import Settings
from ..plugin_utils._flow import flow
from ..plugin_utils._flow.options import read_settings
from ..plugin_utils._playbooks.audience import Audience
from ..plugin_utils._playbooks.cluster import read_cluster
from ..plugin_utils._playbooks.table import import_playbook
from ..plugin_utils._playbooks.variables import (
    CLUSTER,
    PODS,
    PREFIX,
    ROLLOUT,
    reject_misspelt,
    takes_logins,
)
from ..plugin_utils._rollout import unfinished
from ..plugin_utils._rollout.action import TaskResult
from ..plugin_utils._rollout.batches import read_serial
from ..plugin_utils._rollout.channel import Channel
from ..plugin_utils._rollout.milestones import show_progress
from ..plugin_utils._rollout.progress import Progress
from ..plugin_utils._rollout.publish import (
    Heading,
    Postscript,
    expect_report,
    publish,
    publish_the_rest,
)
from ..plugin_utils._rollout.rollout import Rollout
from ..plugin_utils._rollout.run_store import generated_change
from ..plugin_utils._rollout.stop_rules import Limits
from ..plugin_utils._rollout.values import plain
from ..plugin_utils._rollout.variables_action import VariablesAction

if TYPE_CHECKING:
    from ..plugin_utils._mending.selection import Mending

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_NO_HOSTS = (
    "No host matched, so nothing was done. Check the inventory (-i), nodemend_hosts and --limit."
)

atexit.register(publish_the_rest)


class ActionModule(VariablesAction):
    PREFIX = PREFIX

    def perform(self) -> TaskResult:
        steps = {
            "plan": self._plan,
            "note_failed_plan": self._note_failed_plan,
            "apply": self._apply,
            "note_failed_apply": self._note_failed_apply,
            "report_playbook": self._report_playbook,
            "report_role": self._report_role,
            "fail_hosts": self._fail_hosts,
        }
        step = steps[self.task.arguments["step"]]
        task_result = step()
        if task_result.get("failed"):
            self.task.omit_source_from_errors()
        return task_result

    def playbook_name(self) -> str | None:
        is_role = "ansible_role_name" in self.variables
        return None if is_role else Rollout.current(self.node).playbook

    # Planning.

    def _plan(self) -> TaskResult:
        rollout = self._enter_rollout()

        def plan(channel: Channel) -> NodeResult | None:
            try:
                limits = self._read_limits()
            except Refusal as refusal:
                return rollout.finish(self.node, unfinished.refused(refusal.finding))
            return Progress(rollout, self.node, channel, self._prepare).plan(limits)

        final_result = self.supervised(rollout, plan)
        if final_result is None:
            task_result = self.with_facts({"changed": False, "status": "would_change"})
        else:
            task_result = self.for_ansible(final_result)
        held = rollout.held(self.node)
        if held is not None:
            task_result["waits_as"] = "control plane" if held.waiting.goes_alone else "worker"
        return task_result

    def _note_failed_plan(self) -> TaskResult:
        rollout = Rollout.current(self.node)
        if not rollout.awaits_report_on(self.node):
            rollout = self._enter_rollout()  # `plan` never started
        rollout.give_up_on(self.node)
        return {"changed": False}

    def _enter_rollout(self) -> Rollout:
        playbook = plain(self.variables["_nodemend_playbook"])
        rollout = Rollout.enter(self.place(playbook), self.node)
        is_first_host = rollout.name_playbook(playbook)
        rollout.make_current(self.node)
        if is_first_host:
            expect_report(rollout, self._heading(rollout))
            _tell_of_missing_library()
        return rollout

    def _prepare(self, channel: Channel, rehearses: bool) -> flow.Prepared:
        """Have the playbook's file turn this host's variables into requests, and plan those."""
        rollout = Rollout.current(self.node)
        playbook = import_playbook(rollout.playbook)
        check_mode = rehearses or self.task.check_mode
        try:
            reject_misspelt(self.variables)
            names = [name for name in playbook.VARIABLES if name != "diagnosis"]  # no template
            values, vaulted = self.read_values([*names, "ignore", *CLUSTER])
            variables = self.as_fields(values, self._bound_logins(playbook.VARIABLES))
            audience = Audience.read(rollout.playbook, playbook.VARIABLES, variables)
            rollout.present_with(self.node, audience.present)
            mending = self._read_mending(variables) if rollout.playbook == "mend" else None
            requests = [] if mending else playbook.requests(variables)
            settings = read_settings(variables, generated_change(), check_mode)
            cluster = read_cluster(variables)
        except Refusal as refusal:
            return flow.Prepared(unfinished.refused(*refusal.findings))
        channel.timeout = settings.timeout
        secrets = [*variables.secrets(), *vaulted]

        def prepare(settings: Settings, secrets: list[str]) -> flow.Prepared:
            if mending:
                return mending.prepare(channel, settings, secrets)
            prepared = flow.prepare(channel, settings, requests, secrets)
            if rollout.playbook == "export":
                from ..plugin_utils._rollout.exporting import Exporting

                return Exporting(rollout.name).keep(self.node, requests, prepared, self.variables)
            return prepared

        if cluster is None:
            return prepare(replace(settings, drain=False), secrets)
        from ..plugin_utils._playbooks.pods import read_wishes
        from ..plugin_utils._rollout.cluster.planning import HostInCluster

        host = HostInCluster(rollout, self.node, channel, self.find_file, self.read_file)
        changes_nodes = "drain" in playbook.VARIABLES
        diagnosis = mending.diagnosis if mending else None
        wishes = partial(read_wishes, variables, playbook.VARIABLES, diagnosis)
        return host.prepare(
            cluster, wishes, settings, secrets, prepare, changes_nodes=changes_nodes
        )

    def _read_mending(self, variables: Fields) -> Mending:
        from ..plugin_utils._playbooks.mend import read_mending
        from ..plugin_utils._rollout.shared_diagnosis import SharedDiagnosis

        source = self._given_diagnosis()
        shared = SharedDiagnosis(Rollout.current(self.node).name)
        inventory = self.variables["groups"]["all"]
        return read_mending(
            variables, *shared.part_for(self.node, source, self.read_file, inventory)
        )

    def _given_diagnosis(self) -> object:
        # An AWX workflow hands one job's summary to the next.
        given = self.variables.get(f"{PREFIX}diagnosis") or self.variables.get(f"{PREFIX}summary")
        # A path may be written as a template. A report's own text must never be taken for one.
        if isinstance(given, str) and not _JSON_OBJECT.match(given):
            values, _vaulted = self.read_values(["diagnosis"])
            return values.get("diagnosis")
        return given

    # Applying.

    def _apply(self) -> TaskResult:
        rollout = Rollout.current(self.node)
        held = rollout.held(self.node)
        if held is None:
            return {"changed": False, "skipped": True}
        batch = self.batch()
        if not rollout.stop_rules.has_too_many_failures(held.limits, batch.hosts):
            show_progress(rollout, self.node, batch.hosts, self.variables["ansible_play_hosts_all"])

        commands = self.commands()
        if rollout.has_cluster:
            commands = replace(commands, cluster=self._cluster_options())

        def take_turn(channel: Channel) -> NodeResult:
            progress = Progress(rollout, self.node, channel, self._prepare)
            return progress.take_turn(batch, commands)

        result = self.supervised(rollout, take_turn)
        if result.status == "not_attempted":
            return {"changed": False, "skipped": True}
        return self.for_ansible(result)

    def _note_failed_apply(self) -> TaskResult:
        Rollout.current(self.node).give_up_on(self.node)
        return {"changed": False}

    # Reporting.

    def _report_playbook(self) -> TaskResult:
        rollout = Rollout.latest()
        results = rollout.results()
        if not results:
            return {"failed": True, "msg": self.commands().sentence(_NO_HOSTS)}
        rollout.note_reported(results)
        if rollout.playbook == "mend":
            from ..plugin_utils._rollout.shared_diagnosis import SharedDiagnosis

            results |= SharedDiagnosis(rollout.name).results_of_strangers()
        if rollout.playbook == "export":
            return publish(rollout, self._heading(rollout), results, self._export(rollout, results))
        return publish(rollout, self._heading(rollout), results)

    def _export(self, rollout: Rollout, results: Mapping[str, NodeResult]) -> Postscript:
        from ..plugin_utils._rollout.exporting import Exporting

        def filled(name: str) -> str | None:
            with suppress(AnsibleError):
                return str(plain(self.expand_templates(self.variables.get(name))) or "") or None
            return None

        inventory = plain(self.variables["groups"]["all"])
        return Exporting(rollout.name).write(
            results, inventory, filled, check_mode=self.task.check_mode
        )

    def _report_role(self) -> TaskResult:
        """Return the host's own result, and report if this is the last host to arrive.

        Every host runs this step, since `run_once` may pick one that skips the role.
        """
        rollout = Rollout.current(self.node)
        rollout.note_reported([self.node])
        task_result: TaskResult = {"changed": False}
        if not rollout.awaits_report:
            results = rollout.results()
            results = self._dropped_batches(rollout, results) | results
            task_result = publish(rollout, self._heading(rollout), results)

        result = self._own_result()
        own = self.for_ansible(result) | {"failed": False}
        if result.fails_run:
            own |= _failure_keys(result, self.for_operator(result).failure_message())
        return task_result | {"own": own}

    def _dropped_batches(
        self, rollout: Rollout, results: Mapping[str, NodeResult]
    ) -> dict[str, NodeResult]:
        """Return results for the later hosts, if this batch's failures end a play with `serial`."""
        batch = self.variables["ansible_play_batch"]
        passed = rollout.note_passed(batch)
        failed = [host for host in batch if host in results and results[host].fails_run]
        failures_that_end_play = 1 if self.task.one_failure_may_end_play else len(batch)
        if len(failed) < failures_that_end_play:
            return {}
        dropped = [host for host in self.variables["ansible_play_hosts"] if host not in passed]
        return dict.fromkeys(dropped, unfinished.not_reached())

    def _heading(self, rollout: Rollout) -> Heading:
        return Heading(
            playbook=rollout.playbook,
            check_mode=self.task.check_mode,
            change=self.text_if_readable("change"),
            report_dir=self._report_dir(rollout),
            commands=replace(self.commands(), cluster=self._cluster_options()),
            ignored=self.words_if_readable("ignore"),
            is_slice=str(self.variables.get("awx_job_slice_count", 1)) != "1",
        )

    def _cluster_options(self) -> dict[str, str]:
        """Return what a printed command needs in order to see the cluster as this run does."""
        given = {name: self.text_if_readable(name) for name in (*CLUSTER, *PODS, "drain")}
        if not self.find_file((given["kubeconfig"] or "")[:1000]):
            given["kubeconfig"] = None  # it may be the file's content
        return {name: value for name, value in given.items() if value}

    def _report_dir(self, rollout: Rollout) -> str | None:
        """Return the folder that was named, or one inside it if `mend` would lose its diagnosis."""
        folder = self.text_if_readable("report_dir")
        if not folder or rollout.playbook != "mend":
            return folder
        with suppress(Refusal, OSError):
            given = self._given_diagnosis()
            path = self.find_file(given) if isinstance(given, str) else None
            if path and path.samefile(Path(folder, "report.json").expanduser()):
                return f"{folder.rstrip('/')}/mend"
        return folder

    def _fail_hosts(self) -> TaskResult:
        """Ansible prints a failed task's whole result, so this one only points to the summary."""
        result = self._own_result()
        return {"changed": result.changed} | _failure_keys(result, _pointer_to_summary(result))

    def _own_result(self) -> NodeResult:
        return Rollout.current(self.node).result(self.node) or unfinished.not_reached()

    # Reading this host's variables.

    def _bound_logins(self, reads: Sequence[str]) -> BoundLogins | None:
        if not self.awx_job() or not takes_logins(reads):
            return None
        from ..plugin_utils._awx.credentials import VARIABLE_PREFIX, bound_logins

        names = [name for name in self.variables if name.startswith(VARIABLE_PREFIX)]
        return bound_logins({name: plain(self.variables[name]) for name in names})

    def _read_limits(self) -> Limits:
        values, _vaulted = self.read_values(ROLLOUT)
        variables = self.as_fields(values)
        max_failures = variables.number("max_failures", 0)
        return Limits(read_serial(variables), max_failures, is_serial_given="serial" in variables)


def _tell_of_missing_library() -> None:
    """Say at once what every node is about to be refused for."""
    try:
        libraries.require("tomlkit")
    except Refusal as refusal:
        Display().display(f"nodemend: {refusal.finding.message} {refusal.finding.fix}", stderr=True)


def _failure_keys(result: NodeResult, message: str) -> TaskResult:
    if result.status == "unreachable":
        return {"unreachable": True, "msg": message}
    if result.fails_run:
        return {"failed": True, "msg": message}
    return {}


def _pointer_to_summary(result: NodeResult) -> str:
    outcome = f"The node's status is {result.status}"
    if result.has_refused_parts:
        outcome = "A remedy was refused"
    elif result.stops_rollout and result.status not in FAILED:
        outcome = "The cluster has not taken the node back"
    elif result.is_over_threshold:
        outcome = "A finding meets nodemend_fail_on"
    return f"{outcome}. The summary at the end says why."
