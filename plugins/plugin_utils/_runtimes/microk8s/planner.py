"""The planner for MicroK8s: containerd's, on the template that its configuration is made from."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import cached_property

from ....module_utils._probe_rules import network_variables
from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Finding
from ..._core.route import Endpoint
from ..._core.tables import Key
from ..._core.wording import some_of
from ..._formats.flags import Flags
from ..._formats.shell import shell_env
from ..._planning.draft import Draft, parsing
from ..._planning.restart_wishes import Action
from ..containerd import schema
from ..containerd.config import Layout
from ..containerd.planner import Containerd
from . import template
from .places import MICROK8S_DATA
from .service import SnapUnit
from .snap import ARGS, LAUNCH_SECONDS, Snap
from .template import GENERATED, TEMPLATE

_FLAGS = f"{ARGS}/containerd"
_ENVIRONMENT = f"{ARGS}/containerd-env"
_SHIPPED_URLS = {
    "docker.io": ("https://registry-1.docker.io/v2", "https://docker.io/v2"),
    "localhost:32000": ("http://localhost:32000/v2",),
}


class Microk8s(Containerd, SnapUnit):
    name = "microk8s"

    @cached_property
    def layout(self) -> Layout:
        flags = self.snap.flags("containerd")
        written = flags.get("config") or flags.get("c") or GENERATED
        config = posixpath.normpath(posixpath.join(MICROK8S_DATA, written))
        tls = f"{ARGS}/registry-tls"
        if config != GENERATED:
            return Layout(self.version, config, f"{ARGS}/certs.d", tls, MICROK8S_DATA)
        hosts = "${SNAP_DATA}/args/certs.d"
        return Layout(self.version, TEMPLATE, hosts, tls, MICROK8S_DATA, self.snap.expand_template)

    @property
    def socket(self) -> str:
        # The kubelet's args spell it as these flags do. The daemon's own has its links resolved.
        flags = self.snap.flags("containerd")
        return flags.get("address") or flags.get("a") or super().socket

    @property
    def own_network_environment(self) -> dict[str, str]:
        if self.daemon.process and not self.plan.files.is_changed(_ENVIRONMENT):
            return super().own_network_environment
        old_variables = _read_environment(self.plan.before)
        new_variables = _read_environment(self.plan.files)
        inherited = {}
        for name, value in super().own_network_environment.items():
            if name not in old_variables:
                inherited[name] = value
        return network_variables(inherited | new_variables)

    def config_files(self, files: Draft) -> list[str]:
        return [*super().config_files(files), _FLAGS, _ENVIRONMENT]

    def is_as_shipped(self, files: Draft, name: str) -> bool:
        if name not in _SHIPPED_URLS:
            return False
        route = self.route(files, name)
        return bool(route) and all(
            endpoint == Endpoint(endpoint.url) and endpoint.url in _SHIPPED_URLS[name]
            for endpoint in route
        )

    def default_sandbox_image(self) -> str | None:
        return None  # each release has its own in the template

    def describe(self, files: Draft) -> dict[str, object]:
        return {**super().describe(files), "distribution_version": self.snap.version}

    def ask_for_activation(self) -> None:
        if self.named or self.requested:
            for finding in self.hand_edit_warnings():
                self.plan.add(finding)
        super().ask_for_activation()

    @property
    def can_dump(self) -> bool:
        # Placeholders sit inside strings, so containerd can check the template,
        # unless it must follow one to an import.
        imports = self.read(self.plan.files).config.root.get("imports")
        return super().can_dump and not template.has_placeholder(imports)

    def start_flags(self, files: Draft) -> Flags:
        return Snap(files).flags("containerd")

    # The generated file, which shows what the last start made of the template

    def hand_edit_warnings(self) -> Iterator[Finding]:
        if not self._is_edited_by_hand:
            return
        message = (
            "containerd.toml was edited by hand. "
            "MicroK8s overwrites it at every start, so the edit never counts."
        )
        fix = f"Make the edit in {TEMPLATE}, which is where nodemend makes its own."
        edits = "not valid TOML"
        if self._generated_differences:
            edits = some_of([tables.dotted(leaf) for leaf in self._generated_differences], 3)
        yield Finding(Code.IGNORED_CONFIG, "warning", message, fix, f"{GENERATED}: {edits}")

    def reports_on(self, path: str, action: Action) -> bool:
        shows_last_start = (
            self.plan.before.content(GENERATED) is not None and not self._is_edited_by_hand
        )
        if path == self.layout.config == TEMPLATE and shows_last_start:
            return self._generated_differences is not None
        return path not in (_FLAGS, _ENVIRONMENT) and super().reports_on(path, action)

    def _live_differences(self) -> list[Key]:
        differences = super()._live_differences()
        # containerd reports neither placeholders, nor any registry from 2.0 on.
        if self.daemon.process and not self._is_edited_by_hand:
            for leaf in self._generated_differences or ():
                differences.append(schema.cri_key(leaf) or leaf)
        return list(dict.fromkeys(differences))

    @cached_property
    def _generated_differences(self) -> list[Key] | None:
        if self.layout.config != TEMPLATE:
            return []
        return template.differences(self.plan.before)

    @cached_property
    def _is_edited_by_hand(self) -> bool:
        """The two files differ, and not because the template was edited after the last start."""
        generated = self.plan.snapshot.file(GENERATED)
        source = self.plan.snapshot.file(TEMPLATE)
        if self._generated_differences == [] or not generated or not source:
            return False
        if generated["modified"] > source["touched"]:
            return True
        process = self.daemon.process
        return process is not None and generated["modified"] > process["started"] + LAUNCH_SECONDS


def _read_environment(files: Draft) -> dict[str, str]:
    with parsing(_ENVIRONMENT):
        return shell_env.read(files.lenient_text(_ENVIRONMENT) or "")
