"""The planner for MicroK8s: containerd's, on the template that its configuration is generated from."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import cached_property

from ....module_utils._files import Json
from ....module_utils._probe_rules import network_variables
from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Finding
from ..._formats.shell import shell_env
from ..._planning.draft import Draft, parsing
from ..._planning.restart_wishes import Action
from ..containerd import schema
from ..containerd.config import Layout
from ..containerd.planner import Containerd
from ..containerd.schema import Key
from . import template
from .places import MICROK8S_DATA
from .service import SnapUnit
from .snap import ARGS, LAUNCH_SECONDS
from .template import GENERATED, TEMPLATE

_FLAGS = f"{ARGS}/containerd"
_ENVIRONMENT = f"{ARGS}/containerd-env"


class Microk8s(Containerd, SnapUnit):
    name = "microk8s"

    @cached_property
    def layout(self) -> Layout:
        flags = self.snap.flags("containerd")
        config = posixpath.normpath(
            posixpath.join(MICROK8S_DATA, flags.get("config") or flags.get("c") or GENERATED)
        )
        tls = f"{ARGS}/registry-tls"
        if config != GENERATED:
            return Layout(self.version, config, f"{ARGS}/certs.d", tls, MICROK8S_DATA)
        hosts = "${SNAP_DATA}/args/certs.d"
        return Layout(self.version, TEMPLATE, hosts, tls, MICROK8S_DATA, self.snap.expand_template)

    @property
    def socket(self) -> str:
        """As the kubelet's args spell it. The running daemon's own has its links resolved."""
        flags = self.snap.flags("containerd")
        return flags.get("address") or flags.get("a") or super().socket

    @property
    def network_environment(self) -> dict[str, str]:
        if self.daemon.process and not self.plan.files.is_changed(_ENVIRONMENT):
            return super().network_environment
        with parsing(_ENVIRONMENT):
            before, after = (
                shell_env.read(files.lenient_text(_ENVIRONMENT) or "")
                for files in (self.plan.before, self.plan.files)
            )
        inherited = {
            name: value for name, value in super().network_environment.items() if name not in before
        }
        return network_variables(inherited | after)

    def config_files(self, files: Draft) -> list[str]:
        return [*super().config_files(files), _FLAGS, _ENVIRONMENT]

    def describe(self, files: Draft) -> Json:
        return {**super().describe(files), "distribution_version": self.snap.version}

    def hand_edit_warnings(self) -> Iterator[Finding]:
        if self._is_edited_by_hand:
            keys = self._departures or []
            yield Finding(
                Code.IGNORED_CONFIG,
                "warning",
                "containerd.toml was edited by hand. MicroK8s overwrites it at every start, so the edit never counts.",
                f"Make the edit in {TEMPLATE}, which is where nodemend makes its own.",
                f"{GENERATED}: {', '.join(map(tables.dotted, keys[:3])) or 'not valid TOML'}"
                + (f" and {len(keys) - 3} more" if keys[3:] else ""),
            )

    def ask_for_activation(self) -> None:
        if self.named or self.requested:
            for finding in self.hand_edit_warnings():
                self.plan.add(finding)
        super().ask_for_activation()

    def validations(self) -> list[Json]:
        """Placeholders sit inside strings, so containerd can check the template, unless it must follow one."""
        imports = self.read(self.plan.files).config.root.get("imports")
        return [] if template.has_placeholder(imports) else super().validations()

    def reports_on(self, path: str, action: Action) -> bool:
        """The generated file shows what the last start made of the template."""
        has_generated = (
            self.plan.before.content(GENERATED) is not None and not self._is_edited_by_hand
        )
        if path == self.layout.config == TEMPLATE and has_generated:
            return self._departures is not None
        return path not in (_FLAGS, _ENVIRONMENT) and super().reports_on(path, action)

    @cached_property
    def _departures(self) -> list[Key] | None:
        return template.differences(self.plan.before) if self.layout.config == TEMPLATE else []

    @cached_property
    def _is_edited_by_hand(self) -> bool:
        """Otherwise the two files differ because the template was edited after the last start."""
        generated, source = self.plan.snapshot.file(GENERATED), self.plan.snapshot.file(TEMPLATE)
        if self._departures == [] or not generated or not source:
            return False
        launched = (
            self.daemon.process["started"] + LAUNCH_SECONDS if self.daemon.process else float("inf")
        )
        return bool(generated["modified"] > min(source["touched"], launched))

    def _live_differences(self) -> list[Key]:
        """The generated file also shows what containerd does not report: placeholders, and all of 2.x's registries."""
        reported = super()._live_differences()
        unread = self._departures if self.daemon.process and not self._is_edited_by_hand else None
        return list(
            dict.fromkeys([*reported, *(schema.cri_key(path) or path for path in unread or ())])
        )
