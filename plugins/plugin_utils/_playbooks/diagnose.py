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

INPUTS = ("image", "registry", *DIAGNOSIS, "runtime")
WANTED = (*WANTED_STATE, *POD_NETWORK)
VARIABLES = (*INPUTS, *WANTED)

_MOST_NAMED = 100


def requests(variables: Fields) -> list[Request]:
    return [read_diagnosis(variables, variables)]


def read_diagnosis(fields: Fields, wanted: Fields) -> Diagnose:
    images = [names.image(each) for each in fields.words("image")]
    registries = [names.registry_name(each) for each in fields.words("registry")]
    if names.EVERY_OTHER in registries:
        raise BadInput(
            '"*" is not a registry that can be asked.',
            f"Name one, or give {fields.label('image')}.",
        )
    named = [*(PullTarget(each.registry, each) for each in images), *map(PullTarget, registries)]
    if len(named) > _MOST_NAMED:
        message = f"{len(named)} images and registries are named, and diagnose walks at most {_MOST_NAMED}."
        raise BadInput(message, "Split them over several runs.")
    fail_on = fields.choice("fail_on", THRESHOLDS) or "never"
    return Diagnose(
        named, _error_text(fields), wanted_requests(wanted), fail_on, read_variables(wanted)
    )


def _error_text(fields: Fields) -> str | None:
    """Ansible turns pasted JSON into data, and a registered command gives a list of lines."""
    error = fields.raw("error")
    if isinstance(error, list) and all(isinstance(line, str) for line in error):
        return "\n".join(error)
    return json.dumps(error) if isinstance(error, (list, dict)) else fields.text("error")
