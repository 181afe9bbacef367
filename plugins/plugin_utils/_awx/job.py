"""The job that AWX has started, and advice as the launch of a template."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .._core.findings import Finding
from .._core.fixes import Fix, RunPlaybook
from .._core.node_result import NodeResult
from .._report.commands import Commands
from .._report.host_patterns import exact_pattern, joined
from . import sentences
from .events import event_texts
from .templates import Template, all_templates, templates_of, workflow_name

# AWX makes Limit one argument of a program, which Linux holds to 128 KiB. Answers go in a file.
_LONGEST_LIMIT = 100_000
_HOSTS = "nodemend_hosts"


@dataclass(frozen=True)
class Job:
    inventory: str | None
    # Those whose surveys this job may have. A role or a module runs under a template of the user's.
    playbooks: tuple[str, ...]
    may_be_a_slice: bool

    @classmethod
    def read(cls, variables: Mapping[str, object], playbook: str | None) -> Job:
        """`playbook` is None outside our playbooks, and empty before any host has begun one."""
        playbooks: tuple[str, ...] = ()
        if playbook:
            playbooks = (playbook,)
        elif playbook is not None:
            playbooks = tuple(template.playbook for template in all_templates())
        inventory = variables.get("awx_inventory_name")
        return cls(
            inventory=None if inventory is None else "".join(str(inventory).splitlines()),
            playbooks=playbooks,
            may_be_a_slice="awx_workflow_job_id" in variables,
        )

    def launches(self, commands: Commands) -> Launches:
        return Launches(**vars(commands), job=self)

    def launch(self, run: RunPlaybook, nodes: Sequence[str]) -> str:
        answers = run.extra_variables
        template = _template_for(run.playbook, answers)
        entries = [
            f"{template.questions.get(variable, variable)}: {_as_answer(value)}"
            for variable, value in answers.items()
        ]
        if self.inventory:
            entries.append(f"Inventory: {self.inventory}")
        if nodes:
            entries.append(_limit(nodes))

        text = f'Launch "{template.name}"'
        if entries:
            text += f" with {'; '.join(entries)}"
        if run.lead_in:
            return f"{self.sentence(run.lead_in, run.playbook)} {text}"
        return text

    def sentence(self, text: str, *playbooks: str) -> str:
        return sentences.reworded(text, (*playbooks, *self.playbooks))

    def reworded(self, finding: Finding) -> Finding:
        """Return the finding with its sentences reworded. A run of a playbook stays data."""
        fix = finding.fix
        if isinstance(fix, RunPlaybook):
            return replace(finding, message=self.sentence(finding.message, fix.playbook))
        return replace(finding, message=self.sentence(finding.message), fix=self.sentence(fix))

    def for_task(self, result: NodeResult, node: str) -> NodeResult:
        findings = []
        for finding in map(self.reworded, result.findings):
            if isinstance(finding.fix, RunPlaybook):
                finding = replace(finding, fix=self.launch(finding.fix, [node]))
            findings.append(finding)
        return replace(result, findings=findings)


@dataclass(frozen=True)
class Launches(Commands):
    job: Job

    def word(self, fix: Fix, nodes: Sequence[str] = ()) -> str:
        if isinstance(fix, str):
            return fix
        # A slice sees only its own part of the inventory.
        is_limited = self.job.may_be_a_slice or self._needs_limit(nodes)
        return self.job.launch(self._with_cluster(fix), nodes if is_limited else ())

    def how_to_mend(self, report_file: str | None) -> list[str]:
        return [f'The workflow "{workflow_name()}" applies all of these, once it is approved.']

    def repeat_on(self, nodes: Sequence[str]) -> str:
        return f"launch this template again, with the same answers and:\n  {_limit(nodes)}"

    def sentence(self, text: str) -> str:
        return self.job.sentence(text)

    def reworded(self, result: NodeResult) -> NodeResult:
        return replace(result, findings=[self.job.reworded(each) for each in result.findings])

    def inventory_text(self, text: str) -> str:
        """An inventory in AWX has no files beside it."""
        return text.replace(" ca: files/ca.pem\n", " ca: PEM_TEXT\n")

    def pieces(self, text: str) -> list[str]:
        return event_texts(text)


def _template_for(playbook: str, answers: Mapping[str, object]) -> Template:
    """Return the first of the playbook's templates that asks the most of these."""
    return max(templates_of(playbook), key=lambda each: len(each.questions.keys() & answers.keys()))


def _as_answer(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _limit(nodes: Sequence[str]) -> str:
    pattern = joined([exact_pattern(node) for node in nodes])
    if len(pattern.encode()) > _LONGEST_LIMIT:
        return f"{all_templates()[0].questions[_HOSTS]}: {pattern}"  # they all ask it
    return f"Limit: {pattern}"
