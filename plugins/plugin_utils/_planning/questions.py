"""The questions that several planners put to a node.

A snapshot finds an answer by its question, so the one who asks at the first look and the one who
reads the answer must build the very same question.
"""

from __future__ import annotations

import re

from ...module_utils._protocol.probes import ProbeSpec
from ...module_utils._protocol.questions import (
    ImageQuestion,
    ProbeQuestion,
    ReachQuestion,
    RunningImagesQuestion,
)

# A guess that errs on the safe side. `hosts_reader.stops_the_daemon` knows for sure.
_HOST_THAT_IS_NO_TABLE = (
    r"(?m)^[ \t\r]*(?:\[\[\s*host\b|host\s*[.=]|\[\s*host\s*\](?:\s|#.*\n)*[^\s#\[])"
)


def image_question(image: str) -> ImageQuestion:
    """Ask each runtime whether it has a copy of an image."""
    return {"type": "image", "image": image}


def reach_question(registry: str) -> ReachQuestion:
    """Have each runtime ask a registry for an image that cannot exist."""
    return {"type": "reach", "registry": registry}


def early_reach_question(registry: str) -> ReachQuestion:
    """Ask the same before any file has been read, and so not where that may crash containerd."""
    directory = re.escape(registry).replace(":", "[:_]")
    question = reach_question(registry)
    question["unless_file"] = {
        "name": "hosts.toml",
        "directory": rf"/(?:{directory}_?|_default)$",
        "content": _HOST_THAT_IS_NO_TABLE,
    }
    return question


def probe_question(
    spec: ProbeSpec,
    *,
    env: dict[str, str] | None = None,
    then: dict[str, ProbeSpec] | None = None,
) -> ProbeQuestion:
    """Have the node itself ask one endpoint. `ProbeQuestion` says what `env` and `then` mean."""
    question: ProbeQuestion = {"type": "probe", "spec": spec}
    if env is not None:
        question["env"] = env
    if then is not None:
        question["then"] = then
    return question


def running_images_question(since: float = 0) -> RunningImagesQuestion:
    """Ask each runtime for the images of the containers that it has made since this time."""
    return {"type": "running_images", "since": since}
