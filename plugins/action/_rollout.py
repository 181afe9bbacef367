"""The steps that every playbook and role is made of."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
from collections.abc import Sequence

from ansible.errors import AnsibleError

from ..module_utils._files import Json
from ..plugin_utils._core.fields import Fields
from ..plugin_utils._core.findings import SEVERITIES, BadInput, Refusal
from ..plugin_utils._core.secrets import given_secrets
from ..plugin_utils._flow import flow, results
from ..plugin_utils._flow.options import read_settings
from ..plugin_utils._playbooks.variables import PREFIX, ROLLOUT, reject_misspelt
from ..plugin_utils._report.commands import Commands
from ..plugin_utils._rollout.action import ControllerAction, plain
from ..plugin_utils._rollout.batches import read_serial
from ..plugin_utils._rollout.channel import Channel
from ..plugin_utils._rollout.progress import Progress
from ..plugin_utils._rollout.publish import Heading, expect_report, publish, publish_the_rest
from ..plugin_utils._rollout.rollout import Limits, Rollout, fails_run, not_reached
from ..plugin_utils._rollout.run_store import Table, generated_change
from ..plugin_utils._rollout.vaulted import vaulted_values

_NO_HOSTS = (
    "No host matched, so nothing was done. Check the inventory (-i), nodemend_hosts and --limit."
)

atexit.register(publish_the_rest)


class ActionModule(ControllerAction):
    def perform(self) -> Json:
        """No node fails before `verdict`, or Ansible would end the run without a report."""
        gc.disable()  # this fork ends with the step, and a collection would copy Ansible's whole heap for nothing
        steps = {
            "plan": self._plan,
            "note_failed_plan": self._note_failed_plan,
            "apply": self._apply,
            "note_failed_apply": self._note_failed_apply,
            "report_playbook": self._report_playbook,
            "report_role": self._report_role,
            "verdict": self._verdict,
        }
        return steps[self._task.args["step"]]()

    def _values(self, names: Sequence[str], vaulted: list[str] | None = None) -> Json:
        """The values that were encrypted are also added to `vaulted`."""
        values = {}
        for name in (name for name in names if PREFIX + name in self.variables):
            try:
                templated = self._templar.template(self.variables[PREFIX + name])
                values[name] = plain(templated)
                if vaulted is not None:
                    vaulted += vaulted_values(templated)
            except AnsibleError:
                # Ansible's own message quotes the value.
                fix = "Define the variables that it uses, give the vault password, or mark literal braces !unsafe."
                raise BadInput(
                    f"Ansible could not work out the value of {PREFIX}{name}.", fix
                ) from None
        return values

    def _fields(self, values: Json) -> Fields:
        return Fields(values, values.keys(), self.read_file, PREFIX)

    def _enter(self) -> Rollout:
        playbook = plain(self._task.args["playbook"])
        rollout = Rollout.enter(self.place(playbook), self.node)
        rollout.facts.add("playbook", playbook)
        Table("current").put(self.node, rollout.name)
        Table("run").put("latest", rollout.name)
        if rollout.facts.add("has a heading"):
            expect_report(rollout, self._heading(rollout))
        return rollout

    def _current(self) -> Rollout:
        return Rollout(Table("current").get(self.node, "none"))

    def _heading(self, rollout: Rollout) -> Heading:
        asked: dict[str, str | None] = {"change": None, "report_dir": None}
        for name in asked:
            # Planning refuses a host whose value is bad, and the report must still say so.
            with contextlib.suppress(Refusal):
                asked[name] = str(self._fields(self._values([name])).raw(name) or "") or None
        playbook = rollout.facts.get("playbook")
        commands = Commands.of_run(self.variables)
        return Heading(
            playbook, bool(self._task.check_mode), asked["change"], asked["report_dir"], commands
        )

    def _progress(self, rollout: Rollout, channel: Channel) -> Progress:
        return Progress(
            rollout,
            self.node,
            channel,
            lambda: self._prepare(rollout.facts.get("playbook"), channel),
        )

    def _prepare(self, name: str, channel: Channel) -> flow.Prepared:
        playbook = importlib.import_module(f"..plugin_utils._playbooks.{name}", __package__)
        vaulted: list[str] = []
        try:
            reject_misspelt(self.variables)
            values = self._values(playbook.VARIABLES, vaulted)
            variables = self._fields(values)
            settings = read_settings(variables, generated_change(), self._task.check_mode)
            requests = playbook.requests(variables)
        except Refusal as refusal:
            return flow.Prepared(results.refused(generated_change(), "refused", [refusal.finding]))
        channel.timeout = settings.timeout
        return flow.prepare(channel, settings, requests, [*given_secrets(values), *vaulted])

    def _plan(self) -> Json:
        rollout = self._enter()

        def plan(channel: Channel) -> Json:
            try:
                variables = self._fields(self._values(ROLLOUT))
                limits = Limits(read_serial(variables), variables.number("max_failures", 0))
            except Refusal as refusal:
                return rollout.finish(
                    self.node, results.refused(generated_change(), "refused", [refusal.finding])
                )
            return self._progress(rollout, channel).plan(limits) or {
                "changed": False,
                "status": "would_change",
            }

        result = self.supervised(rollout, plan)
        if held := rollout.held(self.node):
            result["waits_as"] = "control plane" if held.waiting.goes_alone else "worker"
        return result

    def _note_failed_plan(self) -> Json:
        rollout = self._current()
        if not rollout.awaits_report_on(self.node):
            rollout = self._enter()
        rollout.give_up_on(self.node)
        return {"changed": False}

    def _apply(self) -> Json:
        rollout = self._current()
        if rollout.held(self.node) is None:
            return {"changed": False, "skipped": True}

        def apply(channel: Channel) -> Json:
            return self._progress(rollout, channel).take_turn(
                self.batch(), Commands.of_run(self.variables)
            )

        result = self.supervised(rollout, apply)
        if result["status"] == "not_attempted":
            return {"changed": False, "skipped": True}
        return result

    def _note_failed_apply(self) -> Json:
        self._current().give_up_on(self.node)
        return {"changed": False}

    def _report_playbook(self) -> Json:
        rollout = Rollout.latest()
        found = rollout.results()
        if not found:
            return {"failed": True, "msg": _NO_HOSTS}
        rollout.note_reported(found)
        return publish(self._heading(rollout), found)

    def _report_role(self) -> Json:
        """Every host runs this, since `run_once` may pick one that skips the role. The last to arrive reports."""
        rollout = self._current()
        if not rollout.arrive(self.node):
            return {"changed": False}
        found = rollout.results()
        return publish(self._heading(rollout), self._later_batches(rollout, found) | found)

    def _later_batches(self, rollout: Rollout, found: dict[str, Json]) -> dict[str, Json]:
        """Under `serial`, Ansible ends the play after a batch that fails. Return results for the hosts after it."""
        batch = self.variables["ansible_play_batch"]
        passed = {*rollout.facts.get("passed", ()), *batch}
        rollout.facts.put("passed", passed)
        failed = [host for host in batch if host in found and fails_run(found[host])]
        play = self._task.get_play()
        is_strict = play.any_errors_fatal or play.max_fail_percentage is not None
        if len(failed) < (1 if is_strict else len(batch)):
            return {}
        return {
            host: not_reached()
            for host in self.variables["ansible_play_hosts"]
            if host not in passed
        }

    def _verdict(self) -> Json:
        result = self.for_ansible(self._current().result(self.node) or not_reached())
        if result["status"] == "unreachable":
            return {**result, "unreachable": True, "msg": results.failure_message(result)}
        if fails_run(result):
            worst = max(
                result["findings"], key=lambda finding: SEVERITIES.index(finding["severity"])
            )
            return {**result, "failed": True, "msg": worst["message"]}
        return result
