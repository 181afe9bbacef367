"""The request for kubelet flags, wherever their effective values come from."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._files import Json
from ...module_utils._protocol.questions import Question
from .._core.catalogue import Code
from .._core.findings import BadInput, Finding, NotApplicable, Refusal
from .._core.settings import Settings
from .._formats.flags import canonical
from .._planning import services
from .._planning.daemon import Daemon
from .._planning.kubelet import Kubelet
from .._planning.plan import Plan
from .._planning.requests import Change
from .._planning.units.kubelet_unit import KubeletUnit
from .._runtimes.table import distribution_with_kubelet

_NAME = re.compile(r"-{0,2}[a-z0-9][a-z0-9_-]{0,99}")
_REJECTION = re.compile(
    r'unknown flag: --(?P<unknown>[\w-]+)|invalid argument .* for \\?"(-\w, )?--(?P<bad>[\w-]+).*'
)
_ON_THE_PATH = {"type": "program", "name": "kubelet"}


class KubeletArgs(Change):
    """A flag whose value is None is removed, like those in `absent`. Flags that `are_known` are not tried out."""

    def __init__(
        self, flags: Mapping[str, Any], absent: Sequence[str] = (), *, are_known: bool = False
    ) -> None:
        self.flags = {
            _name(name): _text(name, value) for name, value in flags.items() if value is not None
        }
        removed = [*absent, *(name for name, value in flags.items() if value is None)]
        self.absent = list(dict.fromkeys(map(_name, removed)))
        named = [*(_name(name) for name, value in flags.items() if value is not None), *self.absent]
        if repeated := [name for name in named if named.count(name) > 1]:
            raise BadInput(
                f"The kubelet flag --{repeated[0]} is named twice, or both set and removed.",
                "Keep one.",
            )
        self._needs_trial = bool(self.flags) and not are_known
        self._daemon: Daemon | None = None
        self._delegate: Change | None = None

    def questions(self, settings: Settings) -> list[Question]:
        return [_ON_THE_PATH, self._trial("kubelet")] if self._needs_trial else []

    def edit(self, plan: Plan) -> None:
        plan.given.append(self.flags)
        self._daemon = daemon = _kubelet_of(plan)
        declaration = distribution_with_kubelet(daemon)
        if declaration:
            distribution = declaration.distribution(plan, daemon)
            self._delegate = distribution.kubelet_flag_change(self.flags, self.absent)
            self._delegate.edit(plan)
            program = distribution.kubelet_to_try_flags_on() if self._needs_trial else None
            if program:
                self._require_accepted(plan, program.path, program.version)
            return
        self._delegate = None
        change = KubeletUnit.of(plan, daemon)
        change.set_flags(self.flags, self.absent)
        if self._needs_trial and change.needs_restart:
            self._require_accepted(plan, daemon.binary or "kubelet", daemon.version)

    def verify(self, plan: Plan) -> None:
        if self._delegate:
            self._delegate.verify(plan)
        elif self._daemon:
            plan.returned["flag_sources"] = services.flag_sources(plan.files, self._daemon)

    def _trial(self, program: str) -> Json:
        """The kubelet parses every flag before it heeds --help. That goes last, where no other flag can undo it."""
        words = [f"--{name}={value}" for name, value in self.flags.items()]
        return {"type": "command", "argv": [program, *words, "--help"]}

    def _require_accepted(self, plan: Plan, binary: str, version: str | None) -> None:
        snapshot = plan.snapshot
        is_on_the_path = snapshot.has_answer(_ON_THE_PATH) and snapshot.ask(_ON_THE_PATH) == binary
        if is_on_the_path and snapshot.has_answer(self._trial("kubelet")):
            trial = snapshot.ask(self._trial("kubelet"))
        else:
            trial = snapshot.ask(self._trial(binary))
        rejection = _REJECTION.search(trial["stderr"] + trial["stdout"]) if trial["rc"] else None
        if rejection and rejection["bad"]:
            message = f"The kubelet does not accept that value for --{rejection['bad']}."
            raise Refusal(
                Code.KUBELET_FLAG,
                message,
                "`kubelet --help` gives its form.",
                rejection[0].replace('\\"', '"'),
            )
        if rejection:
            usage = plan.snapshot.ask({"type": "command", "argv": [binary, "--help"]})
            known = re.findall(
                r"^\s+(?:-\w, )?--([\w-]+)", usage["stdout"] + usage["stderr"], re.MULTILINE
            )
            close = difflib.get_close_matches(rejection["unknown"], known, n=1, cutoff=0.85)
            fix = (
                f"Did you mean --{close[0]}?"
                if close
                else "Drop it, or use the kubelet's config file for it."
            )
            raise Refusal(
                Code.KUBELET_FLAG,
                f"This kubelet has no flag --{rejection['unknown']}.",
                fix,
                f"kubelet {version}",
            )


def audit_kubelet(plan: Plan, kubelet: Kubelet) -> Iterator[Finding]:
    daemon = kubelet.daemon
    if daemon.kind != "kubelet":
        return
    yield from services.broken_continuations(plan.before, daemon)
    if pending := services.pending_flags(plan.before, daemon):
        message = "The kubelet runs with other flags than its files now give it, and its next start takes those up."
        fix = f"Undo the edit, or run `systemctl daemon-reload && systemctl restart {daemon.id}` on the node."
        yield Finding(Code.STALE_DAEMON, "warning", message, fix, f"--{', --'.join(pending)}")


def _kubelet_of(plan: Plan) -> Daemon:
    found = [
        daemon
        for daemon in plan.snapshot.daemons
        if daemon.kind == "kubelet" or distribution_with_kubelet(daemon)
    ]
    owners = [each for each in found if each.unit or each.process or not plan.settings.activate]
    if not owners:
        raise NotApplicable(
            Code.NO_KUBELET,
            "This node has no kubelet.",
            "Leave it out of the play, or install one.",
        )
    daemon = min(
        owners, key=lambda each: (not each.process, each.is_stopped, not each.starts_at_boot)
    )
    return daemon


def _name(name: Any) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        message = (
            f"{str(name).partition('=')[0][:60]!r} is not given as the name of a kubelet flag."
        )
        raise BadInput(message, "Write the name alone, in lower case, such as `max-pods: 200`.")
    return canonical(name)


def _text(name: str, value: Any) -> str:
    """A list becomes the comma-separated form that all of the kubelet's list flags take."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, (str, int, float)) for item in items):
        fix = "Write it as the kubelet takes it, such as `node-labels: zone=a,rack=b`."
        raise BadInput(
            f"The value of the kubelet flag {name} must be text, a number or a list of them.", fix
        )
    text = ",".join(str(item).lower() if isinstance(item, bool) else str(item) for item in items)
    if not text.isprintable():
        raise BadInput(
            f"The value of the kubelet flag {name} has a line break or a control character.",
            "Remove it.",
        )
    return text
