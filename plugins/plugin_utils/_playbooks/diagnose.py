"""diagnose, and its role: what is wrong on each node, and the command that mends it."""

from __future__ import annotations

import json

from ...module_utils import _limits as limits
from .._core import names
from .._core.fields import Fields
from .._core.findings import BadInput, require_within
from .._core.upgrade_targets import read_targets
from .._diagnosis.pull_targets import PullTarget
from .._diagnosis.query import THRESHOLDS, Diagnose
from .._features.pod_network.options import read_variables
from .._features.wanted_state import wanted_requests
from .._planning.requests import Request
from .variables import DIAGNOSIS, POD_NETWORK, PODS, WANTED_STATE

INPUTS = ("image", "registry", *DIAGNOSIS, "runtime", "prove", "timeout")
WANTED = (*WANTED_STATE, *POD_NETWORK)
VARIABLES = (*INPUTS, *PODS, *WANTED)


def requests(variables: Fields) -> list[Request]:
    return [read_diagnosis(variables, variables)]


def read_diagnosis(fields: Fields, wanted: Fields) -> Diagnose:
    """`wanted` has the wanted state, which the module takes in an option of its own."""
    targets = _named_targets(fields)
    fail_on = fields.choice("fail_on", THRESHOLDS) or "never"
    texts = [fields.file_text("error_file"), _error_text(fields)]
    error_text = "\n\n".join(text for text in texts if text)
    fix = "Keep only the lines around the failure."
    require_within(limits.ERROR_TEXT, len(error_text), fields.label("error"), fix)
    return Diagnose(
        targets,
        error_text or None,
        wanted_requests(wanted),
        fail_on,
        read_variables(wanted),
        may_pull=bool(fields.flag("pull")),
        upgrade_to=read_targets(fields.raw("upgrade_to"), fields.label("upgrade_to")),
    )


def _named_targets(fields: Fields) -> list[PullTarget]:
    images = [names.image(word) for word in fields.words("image")]
    registries = [names.registry_name(word) for word in fields.words("registry")]
    if names.EVERY_OTHER in registries:
        fix = f"Name one, or give {fields.label('image')}."
        raise BadInput('"*" is not a registry that can be asked.', fix)

    targets = [PullTarget(image.registry, image) for image in images]
    targets += [PullTarget(registry) for registry in registries]
    label = f"{fields.label('image')} with {fields.label('registry')}"
    require_within(limits.DIAGNOSED, len(targets), label, "Split them over several runs.")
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
    return fields.text("error", limits.ERROR_TEXT)
