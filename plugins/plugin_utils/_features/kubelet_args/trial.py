"""Asking the kubelet's own program whether it accepts flags, before any is written."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping

from ....module_utils._protocol.questions import (
    CommandAnswer,
    CommandQuestion,
    ProgramQuestion,
    Question,
)
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._planning.snapshot import Snapshot

_KUBELET_ON_THE_PATH: ProgramQuestion = {"type": "program", "name": "kubelet"}
_REJECTION = re.compile(
    r'unknown flag: --(?P<unknown>[\w-]+)|invalid argument .* for \\?"(-\w, )?--(?P<bad>[\w-]+).*'
)
_FLAG_IN_HELP = re.compile(r"^\s+(?:-\w, )?--([\w-]+)", re.MULTILINE)


def first_questions(flags: Mapping[str, str]) -> list[Question]:
    """Try the flags on the kubelet on the PATH, which is usually the one that the unit starts."""
    return [_KUBELET_ON_THE_PATH, _trial_question("kubelet", flags)]


def require_accepted(
    snapshot: Snapshot, flags: Mapping[str, str], binary: str, version: str | None
) -> None:
    answer = _try_flags(snapshot, flags, binary)
    if answer["rc"] == 0:
        return
    rejection = _REJECTION.search(answer["stderr"] + answer["stdout"])
    if not rejection:
        return

    if rejection["bad"]:
        message = f"The kubelet does not accept that value for --{rejection['bad']}."
        evidence = rejection[0].replace('\\"', '"')
        raise Refusal(Code.KUBELET_FLAG, message, "`kubelet --help` gives its form.", evidence)

    message = f"This kubelet has no flag --{rejection['unknown']}."
    fix = _fix_for_unknown_flag(snapshot, binary, rejection["unknown"])
    raise Refusal(Code.KUBELET_FLAG, message, fix, f"kubelet {version}")


def _trial_question(program: str, flags: Mapping[str, str]) -> CommandQuestion:
    # The kubelet parses every flag before it heeds --help, which goes last so that none undoes it.
    words = [f"--{name}={value}" for name, value in flags.items()]
    return {"type": "command", "argv": [program, *words, "--help"]}


def _try_flags(snapshot: Snapshot, flags: Mapping[str, str], binary: str) -> CommandAnswer:
    first_trial = _trial_question("kubelet", flags)
    if _is_on_the_path(snapshot, binary) and snapshot.has_answer(first_trial):
        return snapshot.ask(first_trial)
    return snapshot.ask(_trial_question(binary, flags))


def _is_on_the_path(snapshot: Snapshot, binary: str) -> bool:
    if not snapshot.has_answer(_KUBELET_ON_THE_PATH):
        return False
    return snapshot.ask(_KUBELET_ON_THE_PATH) == binary


def _fix_for_unknown_flag(snapshot: Snapshot, binary: str, name: str) -> str:
    usage = snapshot.ask(_trial_question(binary, {}))
    known_flags = _FLAG_IN_HELP.findall(usage["stdout"] + usage["stderr"])
    close_matches = difflib.get_close_matches(name, known_flags, n=1, cutoff=0.85)
    if close_matches:
        return f"Did you mean --{close_matches[0]}?"
    return "Drop it, or use the kubelet's config file for it."
