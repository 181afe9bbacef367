"""The one vocabulary of the playbooks and roles."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from .._core.fields import suggestion
from .._core.findings import BadInput

PREFIX = "nodemend_"
CLUSTER = ("kubeconfig", "context", "cluster")
ROLLOUT = ("hosts", "serial", "max_failures", "report_dir", "ignore", *CLUSTER)
SETTINGS = ("runtime", "prove", "activate", "allow_disruption", "drain", "change", "timeout")
ACCESS = ("transport", "ca", "ca_fingerprint", "username", "password", "login_store")
NAMED_REGISTRIES = ("registry", "image", "state", *ACCESS)
PAUSE_IMAGE = ("pause_image", "store_login")
CA_TRUST = ("ca", "ca_endpoints", "ca_service", "ca_scope", "ca_name", "ca_fingerprint", "state")
POD_NETWORK = ("pod_cidr", "service_cidr", "cluster_dns", "pod_host_ports", "pod_network_skip")
PROXY = ("proxy", "no_proxy")
WANTED_STATE = (
    "registries",
    "exclusive",
    "pause_image",
    "trusted_cas",
    "containerd_config",
    "docker_daemon",
    "kubelet_flags",
    "kubelet_config",
    "cgroup_driver",
    "microk8s_flags",
    "repairs",
    "pod_network",
    "runtime_proxy",
    "preload",
)
DIAGNOSIS = ("error_file", "error", "pull", "upgrade_to", "fail_on")
PODS = ("namespace", "workload", "pull_secret")
_INPUTS = {
    *ROLLOUT,
    *SETTINGS,
    *NAMED_REGISTRIES,
    *PAUSE_IMAGE,
    *CA_TRUST,
    *POD_NETWORK,
    *PROXY,
    *WANTED_STATE,
    *DIAGNOSIS,
    *PODS,
    "diagnosis",
    "export_dir",
}
# What we set ourselves. An AWX workflow hands the summary to its next job as a variable.
_OUTPUTS = ("summary", "result")


def takes_logins(reads: Collection[str]) -> bool:
    return "password" in reads or "registries" in reads


def reject_misspelt(variables: Mapping[str, object]) -> None:
    _reject_cut_values(variables)
    for name in variables:
        if not name.startswith(PREFIX):
            continue
        short_name = name.removeprefix(PREFIX)
        if short_name not in _INPUTS and short_name not in _OUTPUTS:
            fix = suggestion(short_name, _INPUTS, PREFIX)
            raise BadInput(f"{name} is not a variable that nodemend knows.", fix)


def _reject_cut_values(variables: Mapping[str, object]) -> None:
    """Refuse a value that `-e name=value` has ended at its first space."""
    # Ansible gathers the other words in _raw_params. They may be a password's, so none is shown.
    message = (
        "A value that was given with -e has a space in it, and Ansible kept only its first word."
    )
    if _has_cut_versions(variables):
        fix = "Write nodemend_upgrade_to without a space, as in containerd=2.1,kubelet=1.35."
        raise BadInput(message, fix)
    if "_raw_params" not in variables and not _has_cut_log_line(variables):
        return
    fix = (
        "The shell takes one pair of quotes away, so use two: "
        "-e 'nodemend_registry=\"a.test b.test\"'. "
        "Save an error's text in a file, and give -e nodemend_error_file=FILE. "
        "Put a password in a YAML file, and give -e @FILE."
    )
    raise BadInput(message, fix)


def _has_cut_versions(variables: Mapping[str, object]) -> bool:
    """Return whether Ansible has taken the second half of `upgrade_to` for something else."""
    given = variables.get(f"{PREFIX}upgrade_to")
    if not isinstance(given, str):
        return False
    if "_raw_params" in variables and re.fullmatch(r"containerd=?|kubelet=?|.*[,;]", given):
        return True
    if not re.fullmatch(r"\w+=[\w.]+[,;]?", given):
        return False
    others = [variables.get(name) for name in ("containerd", "kubelet") if name not in given]
    return any(isinstance(other, str) and re.match(r"v?\d\.\d", other) for other in others)


def _has_cut_log_line(variables: Mapping[str, object]) -> bool:
    """Return whether Ansible has made a variable of each field of a line that containerd logged."""
    if "msg" not in variables:
        return False
    error = str(variables.get(f"{PREFIX}error"))
    return error.startswith(("time=", "level=")) and " msg=" not in error
