"""mend: the remedies of a diagnosis, each read as the playbook in its command would read it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._core.fields import Fields
from .._core.findings import Refusal
from .._core.fixes import RunPlaybook
from .._features.pod_network.options import read_variables
from .._features.registries.change import without_exclusive
from .._mending.diagnosis import NodeDiagnosis
from .._mending.selection import Mending
from .._mending.supplies import Demand, Supplies
from .._mending.vocabulary import is_exclusive, is_wanted_state, wishes
from .._planning.requests import Request
from . import apply
from .table import import_playbook
from .variables import POD_NETWORK, PODS, PREFIX, SETTINGS, WANTED_STATE

_SUPPLIES = ("registry", "image", "ca", "ca_fingerprint", "username", "password", "login_store")
VARIABLES = ("diagnosis", *_SUPPLIES, *WANTED_STATE, *POD_NETWORK, *PODS, *SETTINGS, "fail_on")


def read_mending(variables: Fields, diagnosis: NodeDiagnosis, demand: Demand) -> Mending:
    if diagnosis.flaw:
        raise Refusal.of(diagnosis.flaw)
    diagnosis = diagnosis.accepting(variables.words("ignore"))
    network = read_variables(variables)
    for run in diagnosis.runs:
        if run.playbook == "fix_pod_network":
            network = read_variables(_as_fields(run))
    supplies = Supplies(variables, demand)
    # Registries go only if the diagnosis has named some, and this run is told so too.
    may_remove = bool(variables.flag("exclusive"))
    reader = _Reader(variables, removes_unlisted=any(map(is_exclusive, diagnosis.runs)))
    return Mending(replace(diagnosis, network=network), supplies, reader, may_remove)


@dataclass(frozen=True)
class _Reader:
    variables: Fields
    removes_unlisted: bool

    def __call__(self, run: RunPlaybook) -> list[Request]:
        if is_wanted_state(run):
            requests = apply.requests(self.variables)
            return requests if self.removes_unlisted else list(map(without_exclusive, requests))
        return import_playbook(run.playbook).requests(_as_fields(run))


def _as_fields(run: RunPlaybook) -> Fields:
    """No file of the controller's can be read through these."""
    values = wishes(run)
    return Fields(values, values.keys(), lambda name: None, PREFIX)
