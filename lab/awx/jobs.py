"""Running a launch as AWX does, with the real ansible-runner."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .. import control
from .kinds import Json
from .launches import Launch

_LONGEST_LISTED_EVENT = 1024


@dataclass(frozen=True)
class Job:
    status: str
    output: str = field(repr=False)  # as AWX's page shows it, with each event cut short
    events: str = field(repr=False)  # all that AWX would store
    artifacts: Json


class _Unsafe(yaml.SafeDumper):
    """AWX marks every string of a job's extra variables, keys included."""


def _represent_unsafe(dumper: _Unsafe, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("!unsafe", text)


_Unsafe.add_representer(str, _represent_unsafe)


def run(
    launch: Launch, project: Path, inventory: Path, folder: Path, env: Mapping[str, str]
) -> Job:
    """`folder` is an empty one for the job's own files."""
    options = list(launch.options)
    for number, variables in enumerate(launch.extra_vars):
        path = folder / f"variables-{number}.yml"
        path.write_text(yaml.dump(variables, Dumper=_Unsafe))
        options += ["-e", f"@{path}"]
    command = [
        "ansible-runner",
        "run",
        folder,
        "--ident=job",
        f"--project-dir={project}",
        f"--playbook={launch.playbook}",
        f"--inventory={inventory}",
        f"--cmdline={shlex.join(options)}",
    ]
    env = {"AWX_PRIVATE_DATA_DIR": str(folder), **launch.env, **env}
    print(control.run_command(command, env, folder).stdout)  # pytest shows it if the test fails

    texts = [path.read_text() for path in folder.glob("artifacts/job/job_events/*.json")]
    events = sorted(map(json.loads, texts), key=lambda event: event.get("counter", 0))
    status = (folder / "artifacts/job/status").read_text()
    output = "".join(f"{_listed(event)}\n" for event in events if event.get("stdout"))
    return Job(status, output.replace("\r", ""), "\n".join(texts), _artifacts(events))


def _listed(event: Json) -> str:
    text: str = event["stdout"]
    if event["event"].startswith("playbook_on") or len(text) <= _LONGEST_LISTED_EVENT:
        return text
    return f"{text[: _LONGEST_LISTED_EVENT - 1]}\N{HORIZONTAL ELLIPSIS}"


def _artifacts(events: list[Json]) -> Json:
    for event in events:
        if event["event"] == "playbook_on_stats":
            return dict(event["event_data"]["artifact_data"])
    return {}
