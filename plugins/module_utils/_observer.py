"""A snapshot of the node, and answers to the planner's questions. It leaves the node as it was."""

import os
import re
import time
from functools import partial
from typing import TYPE_CHECKING, Callable, Dict, List, Optional, cast

from . import _systemd as systemd
from ._addresses import addresses
from ._commands import in_parallel, run
from ._discovery import host, live, programs
from ._discovery.daemons import describe_service, discover
from ._discovery.kinds import Kinds
from ._probe_rules import go_architecture, network_variables
from ._reach import observed_reach
from ._read_ahead import Reader
from ._running_images import running_images
from ._transaction import journal
from ._transaction.authorship import Authorship
from ._transaction.probing import probe
from ._transaction.stable_questions import answer_stable_question

if TYPE_CHECKING:
    from ._protocol.changes import InterruptedChange
    from ._protocol.daemons import DaemonFacts, ServingRuntime
    from ._protocol.journal import RecordedStep
    from ._protocol.observation import Observation, ObserveRequest
    from ._protocol.questions import (
        Answer,
        ChangesAnswer,
        CommandAnswer,
        FileMatch,
        LogAnswer,
        LogQuestion,
        ProbeAnswer,
        ProbeQuestion,
        Question,
        ServiceAnswer,
    )

_LOG_LINES_SEARCHED = 5000
_LOG_LINES_RETURNED = 200
_LOG_LINE_LENGTH = 4000


def observe(request: "ObserveRequest") -> "Observation":
    offline = request["offline"]
    waited_for = None
    interrupted = None
    if not offline:
        if request["patience"]:
            waited_for = journal.await_other_run(request["patience"])
        interrupted = journal.interrupted_change()

    kinds = Kinds(request["kinds"])
    daemons = discover(kinds, offline, request["patience"])
    reader = Reader()
    for daemon in daemons:
        reader.read_for(daemon)
    answers = _answer_and_add_versions(request["questions"], kinds, daemons, reader)
    _read_further(reader, request, answers, interrupted)
    reader.date_edits(Authorship())
    for daemon in daemons:
        programs.add_default_config(daemon, kinds.of(daemon), reader.last_edit)

    return {
        "daemons": daemons,
        "files": reader.files,
        "directories": reader.directories,
        "answers": answers,
        "interrupted": interrupted,
        "waited_for": waited_for,
        "architecture": go_architecture(),
        "hostname": os.uname().nodename,
        "machine": host.identity(),
        "has_default_route": host.has_default_route(),
        "runs_control_plane": not offline and host.runs_control_plane(),
        "now": time.time(),
    }


def _answer_and_add_versions(
    questions: List["Question"], kinds: Kinds, daemons: List["DaemonFacts"], reader: Reader
) -> List["Answer"]:
    # Asking a program for its version is slow, and no question waits for it, so all run at once.
    jobs: List[Callable[[], "Answer"]] = []
    for daemon in daemons:
        jobs.append(partial(programs.add_installed_version, daemon, kinds.of(daemon)))
    for question in questions:
        is_held_back = question["type"] == "reach" and _has_file(
            reader, question.get("unless_file")
        )
        jobs.append(partial(answer, question, kinds, [] if is_held_back else daemons))
    results = in_parallel(lambda job: job(), jobs)
    return results[len(daemons) :]


def _has_file(reader: Reader, match: Optional["FileMatch"]) -> bool:
    if match is None:
        return False
    directories = reader.directories_with(match["name"], match["content"])
    return any(re.search(match["directory"], directory) for directory in directories)


def _read_further(
    reader: Reader,
    request: "ObserveRequest",
    answers: List["Answer"],
    interrupted: Optional["InterruptedChange"],
) -> None:
    """Read the files of services that were asked about, the requested paths, and those to undo."""
    steps_to_undo: List["RecordedStep"] = []
    if interrupted and "error" not in interrupted:
        steps_to_undo += interrupted["steps"]
    for question, its_answer in zip(request["questions"], answers):
        if question["type"] == "changes":
            for change in cast("ChangesAnswer", its_answer):
                if change["error"] is None:
                    steps_to_undo += change.get("steps", [])
        elif question["type"] == "service":
            service = cast("ServiceAnswer", its_answer)
            if service:
                reader.read_for(service)

    paths_to_undo = [step["path"] for step in steps_to_undo if step["type"] != "command"]
    for path in request["paths"] + paths_to_undo:
        reader.read_wanted(path)


def answer(question: "Question", kinds: Kinds, daemons: List["DaemonFacts"]) -> "Answer":
    runtimes = _serving_runtimes(daemons)
    if question["type"] == "addresses":
        # Other nodes have no use for them, and so never wait for a look-up.
        is_of_use = any(kinds.of(daemon)["verifies_by_address"] for daemon in daemons)
        return addresses(question["name"]) if is_of_use else []
    if question["type"] == "command":
        return _run_command(question["argv"], question.get("input", ""))
    if question["type"] == "log":
        return _search_logs(question, daemons)
    if question["type"] == "probe":
        return _make_probes(question, daemons)
    if question["type"] == "reach":
        reaches = {runtime["id"]: observed_reach(runtime, question) for runtime in runtimes}
        return {name: reach for name, reach in reaches.items() if reach}
    if question["type"] == "running_images":
        return {runtime["id"]: running_images(runtime, question["since"]) for runtime in runtimes}
    if question["type"] == "service":
        return describe_service(kinds, question["name"], question["offline"])
    # Few runs ask the next ones, and a node compiles whatever it imports.
    if question["type"] == "paths":
        from ._sandbox_parts import describe_paths

        return describe_paths(question["paths"])
    if question["type"] == "programs":
        from ._sandbox_parts import find_programs

        return find_programs(question, daemons)
    if question["type"] == "reservations":
        from ._sandbox_parts import reservations

        return reservations(question)
    if question["type"] == "pod_trial":
        from ._pod_trial import try_pod

        return try_pod(question)
    if question["type"] == "pull":
        from ._transaction.checks import pull_for_diagnosis

        return pull_for_diagnosis(question["check"])
    if question["type"] == "recurring":
        from ._steadiness import recurring_lines

        kubelets = [daemon for daemon in daemons if kinds.of(daemon)["runs_kubelet"]]
        return recurring_lines(kubelets, question["pattern"], daemons)
    if question["type"] == "state":
        from ._startup.state import inspect

        return inspect(question)
    if question["type"] == "troubles":
        from ._startup.last_words import troubles

        return troubles(kinds, daemons)
    if question["type"] == "unsteady":
        from ._steadiness import unsteady_units

        return unsteady_units(daemons)
    if question["type"] == "images":
        from ._images.stores import held_images

        return held_images(question["names"], runtimes, journal.preloaded_images())
    if question["type"] == "image_copies":
        from ._images.stores import find_copies

        return find_copies(question, daemons)
    if question["type"] == "identity":
        from ._membership import identity

        return identity()
    if question["type"] == "tenants":
        from ._membership import tenants

        return {runtime["id"]: tenants(runtime) for runtime in runtimes}
    return answer_stable_question(question, runtimes)


def _serving_runtimes(daemons: List["DaemonFacts"]) -> List["ServingRuntime"]:
    runtimes: List["ServingRuntime"] = []
    for daemon in daemons:
        address = live.runtime_address(daemon)
        if address and live.is_ready(daemon):
            runtimes.append({**address, "id": daemon["id"], "live": daemon["live"]})
    return runtimes


def _run_command(argv: List[str], text: str) -> "CommandAnswer":
    done = run(argv, given=text.encode())
    return {"rc": done.rc, "stdout": done.stdout, "stderr": done.stderr}


def _search_logs(question: "LogQuestion", daemons: List["DaemonFacts"]) -> "LogAnswer":
    pattern = re.compile(question["pattern"])
    logs = {}
    for daemon in daemons:
        since = time.time() - question["seconds"]
        if question.get("since_start") and daemon["process"]:
            since = max(since, daemon["process"]["started"])
        if daemon["unit"]:
            lines = systemd.log(daemon["id"], since, _LOG_LINES_SEARCHED)
            matching = [line[:_LOG_LINE_LENGTH] for line in lines if pattern.search(line)]
            logs[daemon["id"]] = matching[-_LOG_LINES_RETURNED:]
    return logs


def _make_probes(question: "ProbeQuestion", daemons: List["DaemonFacts"]) -> "ProbeAnswer":
    follow_ups = question.get("then", {})
    probes: "ProbeAnswer" = []
    for env in _probe_environments(question, daemons):
        result = probe(question["spec"], env)
        probes.append({"spec": question["spec"], "env": env, "result": result})
        if result["code"] and result["code"] in follow_ups:
            follow_up = follow_ups[result["code"]]
            probes.append({"spec": follow_up, "env": env, "result": probe(follow_up, env)})
    return probes


def _probe_environments(
    question: "ProbeQuestion", daemons: List["DaemonFacts"]
) -> List[Dict[str, str]]:
    """Return the proxy and trust variables of the question, or else those of each runtime."""
    given = question.get("env")
    if given is not None:
        return [network_variables(given)]
    environments = []
    for daemon in daemons:
        variables = network_variables(daemon.get("engine_env", daemon["env"]))
        if live.is_ready(daemon) and variables not in environments:
            environments.append(variables)
    return environments or [{}]
