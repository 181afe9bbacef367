"""The feature gates that a later kubelet would reject."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._core.fixes import RunPlaybook
from ..._core.upgrade_breaks import Break
from ..._core.upgrade_targets import Target
from ..._core.wording import some_of
from ..._features.kubelet_config.overrides import entries_in, value_of
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from .gate_history import LOCKED, REMOVED_IN

AT_THE_UPGRADE = "The running kubelet needs it, so take it out as you upgrade, and not before."
_KUBEADMS_FILE = "/var/lib/kubelet/config.yaml"
# Turning one of these on takes away volumes or logins, unless their successor is in place.
_NEEDS_A_SUCCESSOR = ("CSIMigration", "DisableCloudProviders", "DisableKubeletCloudCredential")


def gates_of(kubelet: Kubelet) -> dict[str, bool]:
    in_files = kubelet.config.get("featureGates")
    gates = {**in_files, **_in_flags(kubelet)} if isinstance(in_files, dict) else _in_flags(kubelet)
    return {str(name): str(value).lower() in ("true", "t", "1") for name, value in gates.items()}


def _in_flags(kubelet: Kubelet) -> dict[str, str]:
    return entries_in("feature-gates", value_of(kubelet.flags, "feature-gates") or "")


def place_of_key(kubelet: Kubelet) -> str:
    place = some_of(kubelet.config_paths)
    if kubelet.config_file != _KUBEADMS_FILE:
        return place
    return f"{place}. `kubeadm upgrade` writes it anew, so edit the ConfigMap kubelet-config too."


def gate_breaks(plan: Plan, kubelet: Kubelet, target: Target) -> Iterator[Break]:
    for name, value in gates_of(kubelet).items():
        locked_in, final = LOCKED.get(name, (None, None))
        if name in REMOVED_IN and target.version >= REMOVED_IN[name]:
            fate = "is gone"
        elif locked_in and target.version >= locked_in and value != final:
            fate = f"is locked to {str(final).lower()}"
        else:
            continue

        evidence = "--feature-gates" if name in _in_flags(kubelet) else place_of_key(kubelet)
        remedy: RunPlaybook | None = RunPlaybook(
            "apply", {"kubelet_config": {"featureGates": {name: None}}}
        )
        steps = "Take it out."
        if name.startswith(_NEEDS_A_SUCCESSOR) and not value:
            remedy, steps = None, "Set up the driver or provider that replaces it, and take it out."
        elif value == final and not _is_default(plan, kubelet, name, value=value):
            remedy, steps = None, AT_THE_UPGRADE
        elif value != final:
            evidence += " Without it, the kubelet's default for that feature applies."
        what = f"the kubelet does not start, since the feature gate {name} {fate}"
        yield Break(what, steps, evidence, remedy=remedy)


def _is_default(plan: Plan, kubelet: Kubelet, gate: str, *, value: bool) -> bool:
    """Return whether the running kubelet has this value without being told."""
    if kubelet.version >= LOCKED[gate][0]:
        return True
    argv = [kubelet.program or "kubelet", "--help"]
    answer = plan.snapshot.ask({"type": "command", "argv": argv})
    stated = re.search(
        rf"\b{gate}=true\|false \(.*default=(\w+)", answer["stdout"] + answer["stderr"]
    )
    return stated is not None and stated[1] == str(value).lower()
