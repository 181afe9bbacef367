"""The change of flags in one of MicroK8s's args files, or of variables in one of its env files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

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
from ..._planning.daemon import Daemon
from ..._planning.draft import parsing
from ..._planning.plan import Plan
from ..._planning.requests import Change
from ..._planning.units.disruptions import LosesContainers
from ..._planning.units.unit import Unit
from ..selection import select
from ..units import find_daemon, service_question, unit_for
from . import args_file
from .service import CONTROL_PLANE, SnapUnit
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
_DISCOVERED = ("containerd", "kubelet", "kubelite")  # the node finds their units unasked

# The flags that may not be changed, by service and name, each with the reason.
_FIXED_FLAGS = {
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
        _require_fitting_file(service, has_flags=bool(flags), has_variables=bool(variables))
        self._is_env = service in ENV_FILES
        self._path = f"{ARGS}/{service}"
        self._service = service.removesuffix("-env")
        self._wanted: dict[str, Any] = {}
        self._absent = list(absent)
        for name, value in (variables or flags).items():
            if value is None:
                self._absent.append(name)
            elif isinstance(value, list):
                self._wanted[name] = [_as_text(name, item) for item in value]
            else:
                self._wanted[name] = _as_text(name, value)
        self._validate()

    def _validate(self) -> None:
        try:
            if self._is_env:
                shell_env.validate(self._wanted, self._absent)
            else:
                flag_format.plan(Flags(()), self._wanted, self._absent)
        except FormatError as error:
            message = f"{error.reason[0].upper()}{error.reason[1:]}."
            raise BadInput(message, "Write each as `name: value`.") from None

    def questions(self, settings: Settings) -> list[Question]:
        if self._service in (*_DISCOVERED, *_CLIENTS) or not settings.activate:
            return []
        name = unit_name(COMPONENTS.get(self._service, self._service))
        return [service_question(name, settings)]

    def edit(self, plan: Plan) -> None:
        plan.given.append(self._wanted)
        runtime = select(plan, "microk8s")[0]
        snap = Snap(plan.before)
        if plan.before.is_directory(self._path):
            message = f"{self._path} is a directory of configuration files, and holds no flags."
            raise Refusal(Code.UNSUPPORTED, message, "Edit the files in it by other means.")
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
            _report_moved_storage(plan, runtime.daemon)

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
            message = f"In {self._path}, {error.reason}."
            raise Refusal(Code.UNSUPPORTED, message, "Nothing was changed.") from None
        self._refuse_fixed_flags(before, args_file.read(edited, parser))
        self._refuse_retired_flags(snap)
        return edited

    def _refuse_fixed_flags(self, before: Flags, after: Flags) -> None:
        for (service, flag), reason in _FIXED_FLAGS.items():
            if service == self._service and before.get(flag) != after.get(flag):
                message = f"--{flag} of {service} is not changed, since {reason}."
                raise Refusal(Code.UNSUPPORTED, message, "Leave it out.")

    def _refuse_retired_flags(self, snap: Snap) -> None:
        for name, values in self._wanted.items():
            flag = canonical(name)
            if any(snap.deletes(self._service, flag, value) for value in values_of(values)):
                message = (
                    f"This MicroK8s deletes --{flag} from args/{self._service} at every start."
                )
                fix = "Leave it out: Kubernetes has retired it."
                raise Refusal(Code.IGNORED_CONFIG, message, fix)

    def verify(self, plan: Plan) -> None:
        if self._service in _CLIENTS or not plan.settings.activate:
            return
        if self._service == "containerd":
            # Its own planner restarts it, once for this and any other request.
            self._expect(unit_for(plan, select(plan, "microk8s")[0].daemon))
            return
        snap = Snap(plan.before)
        name = snap.unit_of(self._service)
        daemon = find_daemon(plan, name)
        if not plan.files.is_changed(self._path):
            if daemon and self._is_newer_than(plan, daemon):
                message = f"{name} is older than its args file. It may not have read its settings."
                fix = f"`systemctl restart {name}` on the node makes sure."
                plan.note(Code.STALE_DAEMON, message, fix, self._path)
            return
        if daemon is None:
            plan.is_pending = True
            message = f"This MicroK8s has no {name}, so its settings are not proven."
            fix = "They take effect when MicroK8s next starts it."
            plan.warn(Code.SERVICE_STOPPED, message, fix)
            return

        unit = unit_for(plan, daemon)
        self._expect(unit)
        plan.restarts.want(unit.daemon, "restart")

    def _expect(self, unit: Unit) -> None:
        """Have the restarted daemon checked for the edit, or say how far that can be done."""
        if not isinstance(unit, SnapUnit) or not unit.plan.files.is_changed(self._path):
            return
        name = unit.daemon.id
        is_containerd = self._service == "containerd"
        is_visible = is_containerd or (self._service in COMPONENTS and not unit.snap.is_lite)
        if not self._is_env:
            unit.expects.flags(name, self._wanted, self._absent, None if is_visible else self._path)
        elif is_visible:
            unit.expects.variables(name, self._wanted, self._absent)
        if not is_visible and not unit.why_left_alone():
            message = (
                f"{name} does not show what it takes from {self._path}, "
                "so only its start with that file is checked."
            )
            unit.plan.note(Code.NOT_PROVEN, message)

    def _is_newer_than(self, plan: Plan, daemon: Daemon) -> bool:
        file = plan.snapshot.file(self._path)
        if not file or not daemon.process:
            return False
        return file["modified"] > daemon.process["started"] + LAUNCH_SECONDS


def _require_fitting_file(service: str, *, has_flags: bool, has_variables: bool) -> None:
    if service not in SERVICES:
        message = f"MicroK8s has no args file called {service[:60]!r}."
        raise BadInput(message, suggestion(service, SERVICES))
    if has_flags and service in ENV_FILES:
        raise BadInput(f"{service} holds variables, not flags.", "Give them as `variables`.")
    if has_variables and service not in ENV_FILES:
        message = f"{service} holds flags, not variables."
        raise BadInput(message, suggestion(f"{service}-env", ENV_FILES))


def _as_text(name: str, value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (str, int)):
        return str(value)
    # YAML has already mangled a bare 1.10, so a fraction must come in quotes.
    message = (
        f"The value of {str(name)[:60]} must be text, a whole number, true or false, "
        "or a list of those."
    )
    raise BadInput(message, "Put it in quotes, as the service takes it.")


def _report_moved_storage(plan: Plan, containerd: Daemon) -> None:
    before = Snap(plan.before).flags("containerd")
    after = Snap(plan.files).flags("containerd")
    for flag in ("root", "state"):
        if before.get(flag) != after.get(flag) and containerd.containers:
            plan.disruptions.append(LosesContainers(containerd.id, f"--{flag}"))
