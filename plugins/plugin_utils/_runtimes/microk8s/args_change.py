"""The request for flags in one of MicroK8s's args files, or variables in one of its env files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ....module_utils._files import Json
from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.fields import suggestion
from ..._core.findings import BadInput, NotApplicable, Refusal
from ..._core.secrets import holds_secret
from ..._core.settings import Settings
from ..._formats import flags as flag_format
from ..._formats.flags import Flags, canonical, values_of
from ..._formats.shell import shell_env
from ..._formats.text import FormatError
from ..._planning.draft import parsing
from ..._planning.plan import Plan
from ..._planning.requests import Change
from ..._planning.units.disruptions import LosesContainers
from ..interface.runtime import Runtime
from ..selection import select
from ..units import find_daemon, service_question, unit_for
from . import args_file
from .service import CONTROL_PLANE, SnapService
from .snap import ARGS, COMPONENTS, LAUNCH_SECONDS, Snap, unit_name

_DAEMONS = (
    "containerd",
    "kubelite",
    "etcd",
    "flanneld",
    "k8s-dqlite",
    "cluster-agent",
    "apiserver-proxy",
    "traefik",
)
_CLIENTS = ("ctr", "kubectl")
ENV_FILES = ("containerd-env", "flanneld-env", "k8s-dqlite-env", "kubectl-env")
SERVICES = (*COMPONENTS, *_DAEMONS, *_CLIENTS, *ENV_FILES)

_TIED = {
    ("containerd", "address"): "the kubelet and MicroK8s's own commands look for that socket",
    ("containerd", "config"): "that is the file that MicroK8s generates",
    ("kubelite", "start-control-plane"): "MicroK8s sets it at every start",
}


class Microk8sArgs(Change):
    """A value of None removes its flag or variable, as `absent` does. A list repeats a flag."""

    def __init__(
        self,
        service: str,
        flags: Mapping[str, Any],
        absent: Sequence[str],
        variables: Mapping[str, Any] | None = None,
    ) -> None:
        if service not in SERVICES:
            raise BadInput(
                f"MicroK8s has no args file called {service[:60]!r}.", suggestion(service, SERVICES)
            )
        self._is_env = service in ENV_FILES
        if self._is_env and flags:
            raise BadInput(f"{service} holds variables, not flags.", "Give them as `variables`.")
        if variables and not self._is_env:
            raise BadInput(
                f"{service} holds flags, not variables.", suggestion(f"{service}-env", ENV_FILES)
            )
        given = dict(variables or flags)
        self._path = f"{ARGS}/{service}"
        self._service = service.removesuffix("-env")
        self._wanted: dict[str, Any] = {
            name: _text(name, each) for name, each in given.items() if each is not None
        }
        self._absent = [*absent, *(name for name, value in given.items() if value is None)]
        self._validate()

    def _validate(self) -> None:
        try:
            if self._is_env:
                shell_env.validate(self._wanted, self._absent)
            else:
                flag_format.plan(Flags(()), self._wanted, self._absent)
        except FormatError as error:
            raise _bad_value(error) from None

    def questions(self, settings: Settings) -> list[Question]:
        """Units that discovery does not find by itself."""
        is_unknown = self._service not in ("containerd", "kubelet", "kubelite", *_CLIENTS)
        name = unit_name(COMPONENTS.get(self._service, self._service))
        return [service_question(name, settings)] if is_unknown and settings.activate else []

    def edit(self, plan: Plan) -> None:
        plan.given.append(self._wanted)
        runtime, snap = select(plan, "microk8s")[0], Snap(plan.before)
        text = plan.files.lenient_text(self._path)
        if text is None or (self._service == "kubelite" and not snap.is_lite):
            message = f"This MicroK8s does not use {self._path}."
            raise NotApplicable(Code.UNSUPPORTED, message, "Leave this release out of the play.")
        if self._service in CONTROL_PLANE and snap.is_worker:
            message = f"This node runs no control plane, so nothing would read {self._path}."
            raise NotApplicable(Code.UNSUPPORTED, message, "Leave worker nodes out of the play.")
        edited = self._with_variables(text) if self._is_env else self._with_flags(text, snap)
        if edited != text:
            plan.files.write(self._path, edited, secret=holds_secret(self._wanted))
        if self._service == "containerd":
            self._guard_containerd(runtime, snap)

    def _with_variables(self, text: str) -> str:
        with parsing(self._path):
            return shell_env.edit(text, self._wanted, self._absent)

    def _with_flags(self, text: str, snap: Snap) -> str:
        parser = snap.parser(self._service)
        with parsing(self._path):
            before = args_file.read(text, parser)
        try:
            edited = args_file.edit(text, parser, self._wanted, self._absent)
        except FormatError as error:
            raise Refusal(
                Code.UNSUPPORTED, f"In {self._path}, {error.reason}.", "Nothing was changed."
            ) from None
        after = args_file.read(edited, parser)
        for (service, flag), reason in _TIED.items():
            if service == self._service and before.get(flag) != after.get(flag):
                raise Refusal(
                    Code.UNSUPPORTED,
                    f"--{flag} of {service} is not changed, since {reason}.",
                    "Leave it out.",
                )
        for name, value in self._wanted.items():
            if any(snap.deletes(self._service, canonical(name), each) for each in values_of(value)):
                message = f"This MicroK8s deletes --{canonical(name)} from args/{self._service} at every start."
                raise Refusal(
                    Code.IGNORED_CONFIG, message, "Leave it out: Kubernetes has retired it."
                )
        return edited

    def _guard_containerd(self, runtime: Runtime, snap: Snap) -> None:
        """Its planner restarts it, once for this and any other request."""
        before, after = snap.flags("containerd"), Snap(runtime.plan.files).flags("containerd")
        for flag in ("root", "state"):
            if before.get(flag) != after.get(flag) and runtime.daemon.containers:
                runtime.plan.disruptions.append(LosesContainers(runtime.daemon.id, f"--{flag}"))

    def verify(self, plan: Plan) -> None:
        if self._service in ("containerd", *_CLIENTS) or not plan.settings.activate:
            return
        snap = Snap(plan.before)
        name = snap.unit_of(self._service)
        daemon = find_daemon(plan, name)
        if not plan.files.is_changed(self._path):
            self._note_if_stale(plan, name, daemon.process if daemon else None)
            return
        if daemon is None:
            plan.is_pending = True
            message = f"This MicroK8s has no {name}, so its settings are not proven."
            plan.warn(
                Code.SERVICE_STOPPED, message, "They take effect when MicroK8s next starts it."
            )
            return
        unit = unit_for(plan, daemon)
        if isinstance(unit, SnapService) and self._service in COMPONENTS and not snap.is_lite:
            unit.expect_flags(self._wanted, self._absent)
        plan.restarts.want(unit.daemon, "restart")

    def _note_if_stale(self, plan: Plan, name: str, process: Json | None) -> None:
        found = plan.snapshot.file(self._path)
        if process and found and found["modified"] > process["started"] + LAUNCH_SECONDS:
            message = f"{name} is older than its args file. It may not have read its settings."
            plan.note(
                Code.STALE_DAEMON,
                message,
                f"`systemctl restart {name}` on the node makes sure.",
                self._path,
            )


def _text(name: str, value: Any) -> str | list[str]:
    """YAML has already mangled a bare 1.10, so a fraction must come in quotes."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, (str, int)) for item in items):
        message = f"The value of {str(name)[:60]} must be text, a whole number, true or false, or a list of those."
        raise BadInput(message, "Put it in quotes, as the service takes it.")
    texts = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
    return texts if isinstance(value, list) else texts[0]


def _bad_value(error: FormatError) -> BadInput:
    return BadInput(f"{error.reason[0].upper()}{error.reason[1:]}.", "Write each as `name: value`.")
