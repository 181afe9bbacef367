"""Checking, under the lock, that all that a plan relied on still holds."""

import os
from typing import Dict, List, Optional

from .. import _systemd as systemd
from .._commands import in_parallel
from .._discovery.daemons import program_identity
from .._files import Json, digest, read_bytes
from .failure import Failure
from .stable_answers import answer_digest


def verify(grounds: Json) -> None:
    """What takes time goes first, so that files are compared just before they are written."""
    _verify_probes(grounds["probes"])
    _verify_answers(grounds["answers"], grounds["serving"])
    _verify_daemons(grounds["daemons"])
    changed = [path for path, names in grounds["listings"].items() if _listing(path) != names]
    changed += [path for path, existed in grounds["directories"].items() if os.path.isdir(path) != existed]
    changed += [path for path, expected in grounds["files"].items() if digest(read_bytes(path)) != expected]
    if changed:
        raise Failure("file-changed", "A file changed after nodemend read it.", ", ".join(sorted(set(changed))))


def _listing(path: str) -> Optional[List[str]]:
    return sorted(os.listdir(path)) if os.path.isdir(path) else None


def _verify_probes(probes: List[Json]) -> None:
    if not probes:
        return
    from .._probe.registry import probe  # a node compiles whatever it imports

    for result in in_parallel(lambda asked: probe(asked["spec"], asked["env"]), probes):
        if result["code"]:
            message = f"{result['url']} worked when the change was planned, and does not now."
            raise Failure(result["code"], message, result["detail"])


def _verify_answers(answers: List[Json], serving: List[Json]) -> None:
    if not answers:
        return
    from .._observer import answer

    for expected in answers:
        question = expected["question"]
        if answer_digest(question, answer(question, serving)) != expected["digest"]:
            raise node_changed(f"what was read of its {question['type'].replace('_', ' ')}")


def _verify_daemons(daemons: List[Json]) -> None:
    names = [daemon["unit"] for daemon in daemons if daemon["unit"]]
    units: Dict[str, Json] = systemd.show(names) if names and systemd.is_running() else {}
    for daemon in daemons:
        if program_identity(daemon["binary"]) != daemon["binary_identity"]:
            raise node_changed(f"{daemon['binary']} was replaced")
        if daemon["unit"] in units:
            _verify_unit(daemon, units[daemon["unit"]])


def _verify_unit(expected: Json, unit: Json) -> None:
    name, is_stopped = unit["name"], unit["state"] in systemd.STOPPED
    if is_stopped and not expected["is_stopped"]:
        raise Failure("service-stopped", "A service was stopped after nodemend looked at it.", name)
    if expected["is_stopped"] and not is_stopped:
        raise node_changed(f"{name} was started")
    if expected["pid"] and unit["pid"] != expected["pid"]:
        raise node_changed(f"{name} was restarted")
    if any(unit[key] != value for key, value in expected["settings"].items()):
        raise node_changed(f"the unit {name} was edited")


def node_changed(evidence: str) -> Failure:
    fix = "Run again, to plan from the node as it is now."
    return Failure("node-changed", "The node changed after nodemend looked at it.", evidence, fix=fix)
