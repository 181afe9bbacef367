"""The planner for MicroK8s: containerd's, on the template that its configuration is generated from."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import cached_property

from ....module_utils._discovery.kinds import MICROK8S_DATA
from ....module_utils._files import Json
from ....module_utils._probe_rules import network_variables
from ... import _tables as tables
from ..._draft import Draft, parsing
from ..._findings import Finding
from ..._formats import shell_env
from ..._kubelet import Kubelet
from ..._plan import Plan
from ..._services import lenient_text
from ..._snapshot import Daemon
from ..base import Action
from ..containerd import schema
from ..containerd.config import Layout
from ..containerd.planner import Containerd
from ..containerd.schema import Key
from . import template
from .snap import ARGS, LAUNCH_SECONDS, Snap, SnapKubelet
from .template import GENERATED, TEMPLATE

_FLAGS = f"{ARGS}/containerd"
_ENVIRONMENT = f"{ARGS}/containerd-env"


class Microk8s(Containerd):
    name = "microk8s"

    @classmethod
    def own_kubelet(cls, plan: Plan, daemon: Daemon) -> Kubelet | None:
        return SnapKubelet.find(plan.snapshot, plan.before)

    @cached_property
    def snap(self) -> Snap:
        return Snap(self.plan.before)

    @cached_property
    def layout(self) -> Layout:
        flags = self.snap.flags("containerd")
        config = posixpath.normpath(posixpath.join(MICROK8S_DATA, flags.get("config") or flags.get("c") or GENERATED))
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
    def is_usable(self) -> bool:
        return super().is_usable and not self.snap.is_stopped

    @property
    def network_environment(self) -> dict[str, str]:
        if self.daemon.process and not self.plan.files.is_changed(_ENVIRONMENT):
            return super().network_environment
        with parsing(_ENVIRONMENT):
            before, after = (
                shell_env.read(lenient_text(files, _ENVIRONMENT) or "") for files in (self.plan.before, self.plan.files)
            )
        inherited = {name: value for name, value in super().network_environment.items() if name not in before}
        return network_variables(inherited | after)

    def config_files(self, files: Draft) -> list[str]:
        return [*super().config_files(files), _FLAGS, _ENVIRONMENT]

    def describe(self, files: Draft) -> Json:
        return {**super().describe(files), "distribution_version": self.snap.version}

    def audit(self) -> Iterator[Finding]:
        if self._is_edited_by_hand:
            keys = self._departures or []
            yield Finding(
                "ignored-config",
                "warning",
                "containerd.toml was edited by hand. MicroK8s overwrites it at every start, so the edit never counts.",
                f"Make the edit in {TEMPLATE}, which is where nodemend makes its own.",
                f"{GENERATED}: {', '.join(map(tables.dotted, keys[:3])) or 'not valid TOML'}"
                + (f" and {len(keys) - 3} more" if keys[3:] else ""),
            )

    def settle(self) -> None:
        if self.named or self.requested:
            for finding in self.audit():
                self.plan.add(finding)
        super().settle()

    def validations(self) -> list[Json]:
        """Placeholders sit inside strings, so containerd can check the template, unless it must follow one."""
        imports = self.read(self.plan.files).config.root.get("imports")
        return [] if template.has_placeholder(imports) else super().validations()

    def activations(self, action: Action) -> tuple[Json, Json]:
        is_bound = self.snap.unit_of("kube-apiserver") in (self.daemon.unit or {}).get("dependents", ())
        self.plan.interrupts_control_plane |= is_bound and not self.snap.is_worker
        return super().activations(action)

    def _leave_stopped(self, action: Action | None) -> None:
        if not self.snap.is_stopped:
            super()._leave_stopped(action)
        elif self.plan.settings.activate and (action or self.must_serve):
            leave_stopped(self.plan)

    @cached_property
    def _departures(self) -> list[Key] | None:
        return template.differences(self.plan.before) if self.layout.config == TEMPLATE else []

    @cached_property
    def _is_edited_by_hand(self) -> bool:
        """Otherwise the two files differ because the template was edited after the last start."""
        generated, source = self.plan.snapshot.file(GENERATED), self.plan.snapshot.file(TEMPLATE)
        if self._departures == [] or not generated or not source:
            return False
        launched = self.daemon.process["started"] + LAUNCH_SECONDS if self.daemon.process else float("inf")
        return bool(generated["modified"] > min(source["touched"], launched))

    def _live_differences(self) -> list[Key]:
        """The generated file also shows what containerd does not report: placeholders, and all of 2.x's registries."""
        reported = super()._live_differences()
        unread = self._departures if self.daemon.process and not self._is_edited_by_hand else None
        return list(dict.fromkeys([*reported, *(schema.cri_key(path) or path for path in unread or ())]))


def leave_stopped(plan: Plan) -> None:
    plan.is_pending = True
    message = "MicroK8s is stopped and stays stopped, so its settings are not proven."
    plan.warn("service-stopped", message, "They take effect with `microk8s start`.")
