"""The one vocabulary of the playbooks and roles."""

from __future__ import annotations

from collections.abc import Iterable

from .. import _names as names
from .._findings import BadInput
from .fields import Fields, suggestion
from .registries import Registry, check_count, checked, read_access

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
_KNOWN = {*ROLLOUT, *SETTINGS, *NAMED_REGISTRIES, *PAUSE_IMAGE, *CA_TRUST, *POD_NETWORK, *WANTED_STATE, *DIAGNOSIS}
# What we set ourselves. An AWX workflow hands the summary to its next job as a variable.
_OUTPUTS = ("summary", "result")


def reject_misspelt(variables: Iterable[str]) -> None:
    for name in variables:
        if name.startswith(PREFIX) and name.removeprefix(PREFIX) not in (*_KNOWN, *_OUTPUTS):
            fix = suggestion(name.removeprefix(PREFIX), _KNOWN, PREFIX)
            raise BadInput(f"{name} is not a variable that nodemend knows.", fix)


def named_registries(fields: Fields, default_transport: str | None = None) -> list[Registry]:
    """The registries of `nodemend_registry`, or else that of `nodemend_image`."""
    image = names.image(text) if (text := fields.text("image")) else None
    listed = fields.words("registry")
    check_count(listed, fields.label("registry"))
    wanted = list(dict.fromkeys(map(names.registry_name, listed))) or ([image.registry] if image else [])
    if fields.choice("state", ("present", "absent")) == "absent":
        return [Registry(name, absent=True) for name in wanted]
    access = read_access(fields, default_transport)
    if len(wanted) > 1 and access.login:
        message = f"A login is for one registry, and {fields.label('registry')} names {len(wanted)}."
        raise BadInput(message, f"Run once for each, or list them in {fields.label('registries')} and use `apply`.")
    proven = image.registry if image and image.registry in wanted else wanted[0] if wanted else None
    return [checked(Registry(name, access, image=image if name == proven else None)) for name in wanted]
