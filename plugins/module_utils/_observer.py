"""A snapshot of the node, and answers to the planner's questions. Nothing here changes the node."""

import os
import re
import time
from functools import partial
from typing import Any, Callable, Dict, List

from . import _systemd as systemd
from . import _trust as trust
from ._addresses import addresses, has_insecure_ranges
from ._clients.errors import ClientError
from ._commands import IMPORTING, in_parallel, run, which
from ._discovery import host, live
from ._discovery.configs import Reader
from ._discovery.daemons import add_default_config, add_installed_version, describe_service, discover
from ._files import Json
from ._probe.registry import probe
from ._probe_rules import go_architecture, network_variables
from ._reach import reach
from ._running_images import running_images
from ._transaction import journal
from ._transaction.authorship import Authorship

Daemons = List[Json]


def observe(request: Json) -> Json:
    """`patience` is how long to wait for another run to finish, and for a slow daemon to answer."""
    offline, patience = request["offline"], request["patience"]
    waited_for = journal.await_other_run(patience) if patience and not offline else None
    interrupted = None if offline else journal.interrupted_change()
    daemons = discover(offline, patience)
    reader = Reader()
    for daemon in daemons:
        reader.read_for(daemon)
    jobs: List[Callable[[], Any]] = [partial(add_installed_version, daemon) for daemon in daemons]
    jobs += [partial(answer, question, daemons) for question in request["questions"]]
    answers = in_parallel(lambda job: job(), jobs)[len(daemons) :]

    to_undo = [interrupted] if interrupted else []
    for question, given in zip(request["questions"], answers):
        if question["type"] == "changes":
            to_undo += given
        if question["type"] == "service" and given:
            reader.read_for(given)
    steps = [step for entry in to_undo for step in entry.get("steps", ())]
    for path in (*request["paths"], *(step["path"] for step in steps if "path" in step)):
        reader.read(path, depth=2)
    reader.date_edits(Authorship())
    for daemon in daemons:
        add_default_config(daemon, reader.last_edit)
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


def answer(question: Json, daemons: Daemons) -> Any:
    return _ANSWERS[question["type"]](question, daemons)


def _serving(daemons: Daemons) -> Daemons:
    return [daemon for daemon in daemons if daemon["api"] and daemon["live"].get("ready")]


def _probe(question: Json, daemons: Daemons) -> List[Json]:
    """Probe under the given proxy and trust variables, or else under each running runtime's.

    `then` names, by the code of a failure, another probe that is worth making after it.
    """
    environments = [question["env"]] if "env" in question else [daemon["env"] for daemon in _serving(daemons)]
    distinct = {tuple(sorted(network_variables(env).items())) for env in environments} or {()}
    answers = []
    for env in map(dict, distinct):
        result = probe(question["spec"], env)
        answers.append({"spec": question["spec"], "env": env, "result": result})
        follow_up = question.get("then", {}).get(result["code"])
        if follow_up:
            answers.append({"spec": follow_up, "env": env, "result": probe(follow_up, env)})
    return answers


def _reach(question: Json, daemons: Daemons) -> Json:
    return {daemon["id"]: reach(daemon["api"], daemon["socket"], question["registry"]) for daemon in _serving(daemons)}


def _image(question: Json, daemons: Daemons) -> Json:
    images = {}
    for daemon in _serving(daemons):
        try:
            images[daemon["id"]] = live.client(daemon["api"], daemon["socket"]).image(question["image"])
        except ClientError:
            images[daemon["id"]] = None
    return images


def _running_images(question: Json, daemons: Daemons) -> Json:
    since = question["since"]
    return {daemon["id"]: running_images(daemon["api"], daemon["socket"], since) for daemon in _serving(daemons)}


def _log(question: Json, daemons: Daemons) -> Dict[str, List[str]]:
    """Each daemon's recent lines that match a pattern."""
    pattern = re.compile(question["pattern"])
    since = time.time() - question["seconds"]
    return {
        daemon["id"]: [line[:4000] for line in systemd.log(daemon["id"], since, 5000) if pattern.search(line)][-200:]
        for daemon in daemons
        if daemon["unit"]
    }


def _command(question: Json, _daemons: Daemons) -> Json:
    """The result of a command that only reads."""
    return dict(run(question["argv"])._asdict())


def _pod_network(question: Json, _daemons: Daemons) -> Json:
    with IMPORTING:
        from ._network.facts import gather  # most runs never need it

    return gather(question["ranges"])


_ANSWERS: Dict[str, Callable[[Json, Daemons], Any]] = {
    "addresses": lambda question, daemons: addresses(question["name"]) if has_insecure_ranges(daemons) else [],
    "certificates": lambda question, _daemons: trust.certificates(question["paths"]),
    "changes": lambda question, _daemons: journal.changes(question.get("change")),
    "command": _command,
    "image": _image,
    "log": _log,
    "pod_network": _pod_network,
    "probe": _probe,
    "program": lambda question, _daemons: which(question["name"]),
    "reach": _reach,
    "running_images": _running_images,
    "service": lambda question, _daemons: describe_service(question["name"], question["offline"]),
}
