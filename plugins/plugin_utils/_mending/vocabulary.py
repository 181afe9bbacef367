"""All that a remedy may ask for. It can name no file, give no secret and turn no check off."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import get_args

from ...module_utils import _limits as limits
from .._core.findings import BadInput, require_within
from .._core.fixes import Need, RunPlaybook
from .._core.json_text import too_deep
from .._core.tables import is_too_deep

_ACCESS = ("transport", "ca_fingerprint")
_VARIABLES = {
    "fix_insecure_registry": ("registry", "image", *_ACCESS),
    "fix_pause_image": ("pause_image", *_ACCESS),
    "fix_ca_trust": ("ca_endpoints", "ca_service", "ca_fingerprint"),
    "fix_pod_network": (
        "pod_cidr",
        "service_cidr",
        "cluster_dns",
        "pod_host_ports",
        "pod_network_skip",
    ),
    "fix_proxy": ("proxy", "no_proxy", "registry", "image", "state"),
    "migrate_containerd": (),
    "preload_images": ("preload",),
}
_PRELOAD_KEYS = {"name", "copy_from", "copy_of", "pin"}
# They stand in the printed command, but say how it is run. Only the operator gives consent,
# or a secret.
_HOW_TO_RUN = ("runtime", "allow_disruption", "drain", "exclusive", "pull_secret")


def read_remedy(remedy: Mapping[str, object], way_out: str) -> RunPlaybook:
    if is_too_deep(remedy):
        raise too_deep("A remedy")
    require_within(limits.TEXT, len(json.dumps(remedy, default=str)), "A remedy", way_out)
    playbook = remedy.get("playbook")
    variables = remedy.get("variables", {})
    needs = remedy.get("needs", [])
    if not (isinstance(playbook, str) and isinstance(variables, dict) and isinstance(needs, list)):
        raise BadInput("A remedy in the diagnosis is damaged.", way_out)

    known_needs = tuple(need for need in get_args(Need) if need in needs)
    run = RunPlaybook(playbook, variables, needs=known_needs)
    unknown = _unknown_part(run)
    if unknown is not None:
        message = f"A remedy in the diagnosis asks for {unknown[:60]!r}, which no remedy may."
        raise BadInput(message, way_out)
    return run


def _unknown_part(run: RunPlaybook) -> str | None:
    if run.playbook == "apply":
        return None  # see `is_free_form`
    if run.playbook not in _VARIABLES:
        return run.playbook
    for name in wishes(run):
        if name not in _VARIABLES[run.playbook]:
            return str(name)
    entries = run.variables.get("preload", [])
    for entry in entries if isinstance(entries, list) else [entries]:
        if not isinstance(entry, dict) or not entry.keys() <= _PRELOAD_KEYS:
            return f"preload={entry}"  # text may name a file
    if run.variables.get("transport") not in (None, "http", "https"):
        return f"transport={run.variables['transport']}"
    return None


def wishes(run: RunPlaybook) -> dict[str, object]:
    """Return the variables that say what is to change."""
    return {name: value for name, value in run.variables.items() if name not in _HOW_TO_RUN}


def is_free_form(run: RunPlaybook) -> bool:
    """A daemon's own settings can make a node run anything, so only the node may propose them."""
    return run.playbook == "apply" and bool(wishes(run))


def is_exclusive(run: RunPlaybook) -> bool:
    return is_wanted_state(run) and bool(run.variables.get("exclusive"))


def is_wanted_state(run: RunPlaybook) -> bool:
    return run.playbook == "apply" and not wishes(run)
