"""The steps that every playbook and role is made of: plan, apply, report, verdict."""

from __future__ import annotations

import gc
import importlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils._files import Json
from ..plugin_utils._advice import command, localised
from ..plugin_utils._findings import SEVERITIES, BadInput, Refusal
from ..plugin_utils._flow import flow, results
from ..plugin_utils._flow.action import ControllerAction, plain
from ..plugin_utils._flow.batches import read_serial
from ..plugin_utils._flow.channel import Channel
from ..plugin_utils._flow.ledger import generated_change
from ..plugin_utils._flow.rollout import Rollout
from ..plugin_utils._report import report as reports
from ..plugin_utils._report.summary import summary
from ..plugin_utils._secrets import given_secrets
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.settings import read_settings
from ..plugin_utils._wanted.variables import PREFIX, ROLLOUT, reject_misspelt

_LONG_LIMIT = 20  # past this, a --limit that names every host is only in the way
_NO_HOSTS = "No host matched, so nothing was done. Check the inventory (-i), nodemend_hosts and --limit."


class ActionModule(ControllerAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Json:
        gc.disable()  # this fork ends with the step, and a collection would copy Ansible's whole heap for nothing
        self._vars = task_vars or {}
        super().run(tmp, self._vars)
        self._node = self._vars["inventory_hostname"]
        self._rollout = Rollout()
        steps = {"plan": self._plan, "apply": self._apply, "report": self._report, "verdict": self._verdict}
        return steps[self._task.args["step"]]()

    def _values(self, names: Sequence[str]) -> Json:
        values = {}
        for name in (name for name in names if PREFIX + name in self._vars):
            try:
                values[name] = plain(self._templar.template(self._vars[PREFIX + name]))
            except AnsibleError:
                # Ansible's own message quotes the value.
                fix = "Define the variables that it uses, give the vault password, or mark literal braces !unsafe."
                raise BadInput(f"Ansible could not work out the value of {PREFIX}{name}.", fix) from None
        return values

    def _fields(self, values: Json) -> Fields:
        return Fields(values, values.keys(), lambda name: self.read_file(name, self._vars), PREFIX)

    def _plan(self) -> Json:
        """No node fails here or in `apply`, or Ansible would end the run before the report."""
        self._rollout.playbook = self._task.args["playbook"]
        channel = Channel(self, self._vars)
        try:
            variables = self._fields(self._values(ROLLOUT))
            limits = read_serial(variables), variables.number("max_failures", 0)
        except Refusal as refusal:
            return self._finish(results.refused(generated_change(), "refused", [refusal.finding]), channel)
        prepared = self._prepare(channel)
        if not prepared.may_change_node:
            return self._finish(flow.carry_out(channel, prepared, lambda: self._prepare(channel)), channel)
        self._rollout.hold(self._node, prepared, *limits)
        return self.for_ansible({"changed": False, "status": "would_change"}, channel)

    def _prepare(self, channel: Channel) -> flow.Prepared:
        playbook = importlib.import_module(f"..plugin_utils._playbooks.{self._rollout.playbook}", __package__)
        try:
            reject_misspelt(self._vars)
            values = self._values(playbook.VARIABLES)
            variables = self._fields(values)
            settings = read_settings(variables, generated_change(), self._task.check_mode)
            requests = playbook.requests(variables)
        except Refusal as refusal:
            return flow.Prepared(results.refused(generated_change(), "refused", [refusal.finding]))
        return flow.prepare(channel, settings, requests, list(given_secrets(values)))

    def _apply(self) -> Json:
        prepared = self._rollout.take(self._node, self._vars["ansible_play_batch"])
        if prepared is None:
            return {"changed": False, "skipped": True}
        channel = Channel(self, self._vars)
        return self._finish(flow.carry_out(channel, prepared, lambda: self._prepare(channel)), channel)

    def _finish(self, result: Json, channel: Channel) -> Json:
        self._rollout.finish(self._node, result)
        return self.for_ansible(result, channel)

    def _report(self) -> Json:
        found = self._rollout.results()
        if re.search("free|host_pinned", self._task.get_play().strategy):
            # Those strategies run this step for each node, while others are still on their way.
            found = {name: result for name, result in found.items() if name == self._node}
        if not found:
            return {"failed": True, "msg": _NO_HOSTS}
        order = {name: index for index, name in enumerate(self._vars["groups"]["all"])}
        found = dict(sorted(found.items(), key=lambda item: order.get(item[0], 0)))
        self._rollout.close(found)
        playbook = self._rollout.playbook
        asked = self._fields(self._values(("change", "report_dir")))
        change = str(asked.raw("change") or generated_change())
        report = reports.build(playbook, change, self._task.check_mode, found, self._localised)
        report["lists_changes"] = playbook == "rollback" and "change" not in asked
        Display().display(f"\n{summary(report, self._localised)}\n")
        statistics = {"data": {"nodemend_summary": reports.statistics(report)}, "per_host": False, "aggregate": False}
        if directory := asked.raw("report_dir"):
            try:
                Display().display(f"\nReports: {reports.write(report, str(directory))}/report.json and report.html")
            except OSError as error:
                return {
                    "failed": True,
                    "msg": f"nodemend_report_dir ({directory}) cannot be written: {error.strerror}.",
                }
        if playbook == "rollback" and set(report["counts"]) == {"skipped"}:
            listing = self._localised(command("rollback"), [])
            return {"failed": True, "msg": f"No node has the change {change} on record. List them with: {listing}"}
        return {"changed": False, "ansible_stats": statistics}

    def _localised(self, text: str, nodes: Sequence[str]) -> str:
        inventories = [_short(source) for source in self._vars.get("ansible_inventory_sources") or ["inventory"]]
        if len(nodes) > _LONG_LIMIT and len(nodes) == len(self._vars["groups"]["all"]):
            nodes = []
        root = Path(__file__).resolve().parents[2]
        is_checkout = (root / "fix-insecure-registry.yml").exists() and root.parents[1].name != "ansible_collections"
        return localised(text, inventories, _short(str(root / "playbooks")) if is_checkout else None, nodes)

    def _verdict(self) -> Json:
        result = self._rollout.verdict(self._node) or {"status": "skipped"}
        if result["status"] == "unreachable":
            return {"unreachable": True, "msg": results.failure_message(result)}
        if results.fails_run(result):
            worst = max(result["findings"], key=lambda finding: SEVERITIES.index(finding["severity"]))
            return {"failed": True, "status": result["status"], "msg": worst["message"]}
        return {**result, "changed": False}


def _short(path: str) -> str:
    return os.path.relpath(path) if path.startswith(os.getcwd() + os.sep) else path
