"""diagnose, and its role: what is wrong on each node, and the command that mends it."""

from __future__ import annotations

import json

from .._core import names
from .._core.fields import Fields
from .._core.findings import BadInput
from .._diagnosis.pull_targets import PullTarget
from .._diagnosis.query import THRESHOLDS, Diagnose
from .._features.pod_network.options import read_variables
from .._features.wanted_state import wanted_requests
from .._planning.requests import Request
from .variables import DIAGNOSIS, POD_NETWORK, WANTED_STATE

INPUTS = ("image", "registry", *DIAGNOSIS, "runtime", "prove", "timeout")
WANTED = (*WANTED_STATE, *POD_NETWORK)
VARIABLES = (*INPUTS, *WANTED)

_MOST_NAMED = 100


def requests(variables: Fields) -> list[Request]:
    return [read_diagnosis(variables, variables)]


def read_diagnosis(fields: Fields, wanted: Fields) -> Diagnose:
    """`wanted` has the wanted state, which the module takes in an option of its own."""
    targets = _named_targets(fields)
    fail_on = fields.choice("fail_on", THRESHOLDS) or "never"
    texts = [fields.file_text("error_file"), _error_text(fields)]
    return Diagnose(
        targets,
        "\n\n".join(text for text in texts if text) or None,
        wanted_requests(wanted),
        fail_on,
        read_variables(wanted),
        may_pull=bool(fields.flag("pull")),
    )


def _named_targets(fields: Fields) -> list[PullTarget]:
    images = [names.image(word) for word in fields.words("image")]
    registries = [names.registry_name(word) for word in fields.words("registry")]
    if names.EVERY_OTHER in registries:
        fix = f"Name one, or give {fields.label('image')}."
        raise BadInput('"*" is not a registry that can be asked.', fix)

    targets = [PullTarget(image.registry, image) for image in images]
    targets += [PullTarget(registry) for registry in registries]
    if len(targets) > _MOST_NAMED:
        message = (
            f"{len(targets)} images and registries are named, "
            f"and diagnose tests at most {_MOST_NAMED}."
        )
        raise BadInput(message, "Split them over several runs.")
    return targets


def _error_text(fields: Fields) -> str | None:
    if fields.names_a_file("error"):
        message = f"{fields.label('error')} takes the text itself, and was given a file's name."
        raise BadInput(message, f"Give it as {fields.label('error_file')}.")
    error = fields.raw("error")
    # A registered command gives a list of lines, and Ansible turns pasted JSON into data.
    if isinstance(error, list) and all(isinstance(line, str) for line in error):
        return "\n".join(error)
    if isinstance(error, (list, dict)):
        return json.dumps(error)
    return fields.text("error")
