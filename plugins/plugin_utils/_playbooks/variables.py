"""The one vocabulary of the playbooks and roles."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core.fields import suggestion
from .._core.findings import BadInput

PREFIX = "nodemend_"
ROLLOUT = ("hosts", "serial", "max_failures", "report_dir")
SETTINGS = ("runtime", "prove", "activate", "allow_disruption", "change", "timeout")
ACCESS = ("transport", "ca", "ca_fingerprint", "username", "password", "login_store")
NAMED_REGISTRIES = ("registry", "image", "state", *ACCESS)
PAUSE_IMAGE = ("pause_image", "store_login")
CA_TRUST = ("ca", "ca_endpoints", "ca_service", "ca_scope", "ca_name", "ca_fingerprint", "state")
POD_NETWORK = ("pod_cidr", "service_cidr", "cluster_dns", "pod_host_ports", "pod_network_skip")
WANTED_STATE = (
    "registries",
    "pause_image",
    "trusted_cas",
    "containerd_config",
    "docker_daemon",
    "kubelet_flags",
    "microk8s_flags",
    "pod_network",
)
DIAGNOSIS = ("error", "fail_on")
_KNOWN = {
    *ROLLOUT,
    *SETTINGS,
    *NAMED_REGISTRIES,
    *PAUSE_IMAGE,
    *CA_TRUST,
    *POD_NETWORK,
    *WANTED_STATE,
    *DIAGNOSIS,
}
# What we set ourselves. An AWX workflow hands the summary to its next job as a variable.
_OUTPUTS = ("summary", "result")


def reject_misspelt(variables: Mapping[str, Any]) -> None:
    _reject_cut_values(variables)
    for name in variables:
        if name.startswith(PREFIX) and name.removeprefix(PREFIX) not in (*_KNOWN, *_OUTPUTS):
            fix = suggestion(name.removeprefix(PREFIX), _KNOWN, PREFIX)
            raise BadInput(f"{name} is not a variable that nodemend knows.", fix)


def _reject_cut_values(variables: Mapping[str, Any]) -> None:
    """`-e name=value` ends the value at its first space. The words after it may be a password's, so none is shown."""
    # Ansible gathers such words in _raw_params, but makes a variable of each field of a line that containerd logs.
    error = str(variables.get(f"{PREFIX}error")) if "msg" in variables else ""
    is_cut_log_line = error.startswith(("time=", "level=")) and " msg=" not in error
    if "_raw_params" in variables or is_cut_log_line:
        message = "A value that was given with -e has a space in it, and Ansible kept only its first word."
        fix = (
            "The shell takes one pair of quotes away, so use two: -e 'nodemend_registry=\"a.test b.test\"'."
            " Put a password or an error's text in a YAML file, and give that as -e @file.yml."
        )
        raise BadInput(message, fix)
