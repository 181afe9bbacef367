"""Checking, under the lock, that all that a plan relied on still holds."""

import os
from typing import TYPE_CHECKING, List, Optional

from .. import _systemd as systemd
from .._commands import in_parallel
from .._discovery import programs
from .._files import digest, read_bytes
from . import probing
from .failure import Failure, node_changed, service_stopped
from .stable_answers import answer_digest
from .stable_questions import answer_stable_question

if TYPE_CHECKING:
    from .._protocol.daemons import ServingRuntime, UnitFacts
    from .._protocol.grounds import Expectations, ExpectedAnswer, ExpectedDaemon
    from .._protocol.probes import Probe


def verify(grounds: "Expectations") -> None:
    # What takes time goes first, so that files are compared just before they are written.
    _verify_probes(grounds["probes"])
    _verify_answers(grounds["answers"], grounds["serving"])
    _verify_daemons(grounds["daemons"])
    _verify_files(grounds)


def _verify_probes(probes: List["Probe"]) -> None:
    for result in in_parallel(lambda probe: probing.probe(probe["spec"], probe["env"]), probes):
        if result["code"]:
            message = f"{result['url']} worked when the change was planned, and does not now."
            raise Failure(result["code"], message, result["detail"])


def _verify_answers(answers: List["ExpectedAnswer"], runtimes: List["ServingRuntime"]) -> None:
    for expected in answers:
        question = expected["question"]
        answer = answer_stable_question(question, runtimes)
        if answer_digest(question, answer) != expected["digest"]:
            subject = question["type"].replace("_", " ")
            raise node_changed(f"what was read of its {subject}")


def _verify_daemons(daemons: List["ExpectedDaemon"]) -> None:
    unit_names = [daemon["unit"] for daemon in daemons if daemon["unit"]]
    units = {}
    if unit_names and systemd.is_running():
        units = systemd.show(unit_names)
    for daemon in daemons:
        if programs.identity(daemon["binary"]) != daemon["binary_identity"]:
            raise node_changed(f"{daemon['binary']} was replaced")
        if daemon["unit"] in units:
            _verify_unit(daemon, units[daemon["unit"]])


def _verify_unit(expected: "ExpectedDaemon", unit: "UnitFacts") -> None:
    name = unit["name"]
    is_stopped = unit["state"] in systemd.STOPPED
    if is_stopped and not expected["is_stopped"]:
        raise service_stopped(name)
    if expected["is_stopped"] and not is_stopped:
        raise node_changed(f"{name} was started")
    if expected["pid"] and unit["pid"] != expected["pid"]:
        raise node_changed(f"{name} was restarted")
    if systemd.unit_settings(unit) != expected["settings"]:
        raise node_changed(f"the unit {name} was edited")


def _verify_files(grounds: "Expectations") -> None:
    changed = set()
    for path, names in grounds["listings"].items():
        if _listing(path) != names:
            changed.add(path)
    for path, existed in grounds["directories"].items():
        if os.path.isdir(path) != existed:
            changed.add(path)
    for path, expected_digest in grounds["files"].items():
        if digest(read_bytes(path)) != expected_digest:
            changed.add(path)
    if changed:
        message = "A file changed after nodemend read it."
        raise Failure("file-changed", message, ", ".join(sorted(changed)))


def _listing(path: str) -> Optional[List[str]]:
    return sorted(os.listdir(path)) if os.path.isdir(path) else None
