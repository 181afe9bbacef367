"""The named service: the variables that it starts with, CAs for it alone, and its restart."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from functools import partial

from ...module_utils._files import Json
from ...module_utils._probe_rules import network_variables
from .._draft import Draft, parsing
from .._findings import Refusal
from .._formats import service_command, unit_file
from .._plan import Plan, unit_activation
from .._runtimes.selection import PLANNERS, runtime_for
from .._service_change import ServiceChange, reload_units, restart_if_running
from .._services import lenient_text
from .._wanted.settings import Settings
from .anchors import Anchors
from .stores import Layout
from .subject_hash import subject_hash

_ROOT = "/etc/nodemend/ca-trust"
_FILE, _DIRECTORY = "SSL_CERT_FILE", "SSL_CERT_DIR"
_GO_DIRECTORIES = ("/etc/ssl/certs", "/etc/pki/tls/certs")
_DERIVED = re.compile(r"bundle\.pem|environment|[0-9a-f]{8}\.\d+")
_HEADER = "# Written by nodemend, so that this service trusts more CAs than the host does.\n"
_STEADY_SECONDS = 3
# A service that has run for less may be between two crashes.
_SETTLED_SECONDS = 60


def question(name: str, settings: Settings) -> Json:
    return {"type": "service", "name": name, "offline": not settings.activate}


def usual_paths(name: str) -> list[str]:
    units = [f"{folder}/systemd/system/{name}" for folder in ("/etc", "/lib", "/usr/lib")]
    return [*units, *(f"{unit}.d" for unit in units), f"{_ROOT}/{name}", posixpath.dirname(_ROOT)]


def usual_environment(name: str) -> dict[str, str]:
    """What a service that sets no such variable itself has, on most layouts, once it has CAs of its own."""
    return {_FILE: f"{_ROOT}/{name}/bundle.pem"}


class Service:
    def __init__(self, plan: Plan, unit: Json) -> None:
        self._plan = plan
        self._unit = unit
        self.name: str = unit["name"]
        self._directory = f"{_ROOT}/{self.name}"
        self._drop_in = f"/etc/systemd/system/{self.name}.d/zz-nodemend-ca-trust.conf"
        self._is_reloaded = False
        self.is_changed = False

    @classmethod
    def gone(cls, plan: Plan, name: str) -> Service:
        """One that has been uninstalled, and may have left our files behind."""
        unit: Json = {"name": name, "state": "not-found", "files": [], "env": {}, "started": None}
        return cls(plan, {**unit, "needs_daemon_reload": False})

    def anchors(self, files: Draft) -> Anchors:
        return Anchors(files, self._directory)

    def environment(self, files: Draft) -> dict[str, str]:
        """The proxy and trust variables of its next start."""
        return self._declared(files) | self._inherited()

    def require_host_trust(self) -> None:
        env = self.environment(self._plan.files)
        places = [posixpath.dirname(env.get(_FILE, "")), *env.get(_DIRECTORY, "").split(":")]
        is_cut_off = _FILE in env and _DIRECTORY in env
        if is_cut_off and not {*_GO_DIRECTORIES} & {place.rstrip("/") for place in places}:
            message = f"{self.name} sets both {_FILE} and {_DIRECTORY}, so it does not read the host's trust store."
            raise Refusal("trust-store", message, "Use the scope service (`-e nodemend_ca_scope=service`).")

    def settle(self, layout: Layout | None) -> None:
        """Point the service at its own anchors, or stop doing so if none is left."""
        plan, files = self._plan, self._plan.files
        wanted = self._pointing_files(layout) if self.anchors(files).paths() else {}
        derived = [f"{self._directory}/{name}" for name in files.names(self._directory) if _DERIVED.fullmatch(name)]
        for path in sorted({*derived, self._drop_in} - wanted.keys()):
            files.delete(path)
        for path, text in wanted.items():
            files.write(path, text)
        if not wanted and files.is_changed(self._drop_in):
            for directory in (self._directory, _ROOT, posixpath.dirname(_ROOT), posixpath.dirname(self._drop_in)):
                if not files.names(directory):
                    files.delete_directory(directory)
        anchors = [*self.anchors(plan.before).paths(), *self.anchors(files).paths()]
        self.is_changed = files.is_changed(*anchors, *derived, *wanted, self._drop_in)
        if wanted and not any(self._directory in value for value in self.environment(files).values()):
            raise self._overridden()
        loaded = self._unit["files"]  # a masked unit has none
        is_unloaded = bool(wanted and loaded) and self._drop_in not in loaded
        if plan.settings.activate and (files.is_changed(self._drop_in) or is_unloaded):
            self._reload_units()

    def _pointing_files(self, layout: Layout | None) -> dict[str, str]:
        """Each variable replaces one of Go's two sources of roots. The other must still lead to the public ones."""
        theirs = self._read(self._plan.files, with_ours=False).environment
        own = self._inherited() | {name: each.value for name, each in theirs.items() if each.value}
        certificates = self.anchors(self._plan.files).certificates()
        sets_neither = _FILE not in own and _DIRECTORY not in own
        if sets_neither and layout and layout.has_hashed_directory:
            name, value = _FILE, f"{self._directory}/bundle.pem"
            files = {value: "".join(each.pem for each in certificates)}
        else:
            others = [] if sets_neither else own[_DIRECTORY].split(":") if _DIRECTORY in own else _GO_DIRECTORIES
            name, value = _DIRECTORY, ":".join(dict.fromkeys([*others, self._directory]))
            files, seen = {}, Counter[str]()
            for certificate in certificates:  # OpenSSL, unlike Go, reads only files that are named like this
                hashed = subject_hash(certificate)
                files[f"{self._directory}/{hashed}.{seen[hashed]}"] = certificate.pem
                seen[hashed] += 1
        if not re.fullmatch(r"[\w./:@+ -]+", value):
            raise self._overridden()
        if name not in theirs or not theirs[name].in_env_file:
            return files | {self._drop_in: f'{_HEADER}[Service]\nEnvironment="{name}={value}"\n'}
        # Any EnvironmentFile= beats every Environment=.
        path = f"{self._directory}/environment"
        return files | {path: f'{name}="{value}"\n', self._drop_in: f"{_HEADER}[Service]\nEnvironmentFile={path}\n"}

    def _overridden(self) -> Refusal:
        message = f"{self.name} sets {_FILE} or {_DIRECTORY} in a way that a drop-in cannot add to."
        return Refusal("trust-store", message, "Add the CA to the place that it names, or use the scope host.")

    def _reload_units(self) -> None:
        if self._unit["needs_daemon_reload"] and self._plan.before.content(self._drop_in) is None:
            self._plan.disruptions.append(f"{self.name} has edits that wait for `systemctl daemon-reload`")
        reload_units(self._plan)
        self._is_reloaded = True

    def is_behind(self, anchors: Iterable[str]) -> bool:
        """It has failed, or it read its roots before these were there."""
        snapshot, started = self._plan.snapshot, self._unit["started"]
        written = [file["modified"] for file in map(snapshot.file, anchors) if file]
        is_older = bool(started) and any(started < time <= snapshot.now for time in written)
        return is_older or self._unit["state"] == "failed" or self._is_reloaded

    def restart(self, must_work: bool) -> None:
        """Go reads its roots once. A service that has just lost a CA is not expected to work."""
        plan, unit = self._plan, self._unit
        if not plan.settings.activate or unit["state"] == "not-found":
            return
        daemons = {daemon.id: daemon for daemon in plan.snapshot.of_kind(*PLANNERS) if daemon.binary}
        if unit["state"] in ("inactive", "deactivating"):
            self._leave_stopped(may_restart_later=not daemons.keys() & {self.name, *unit["dependents"]})
            return
        plan.interrupts_control_plane |= "kubelite" in self.name
        if self.name in daemons:
            runtime_for(plan, daemons[self.name]).activate("restart")
            return
        if flagged := [each for each in plan.snapshot.of_kind("kubelet", "cri-dockerd") if each.id == self.name]:
            change = ServiceChange.of(plan, flagged[0])
            change.needs_restart = True
            change.settle()
            return
        for bound in sorted(daemons.keys() & {*unit["dependents"]}):
            if not daemons[bound].is_stopped:
                plan.disruptions += runtime_for(plan, daemons[bound]).disruptions("restart")
        if not must_work:
            message = f"{self.name} is restarted without the CA, and fails if it still needs it."
            plan.warn("untrusted-ca", message, f"Look at `systemctl status {self.name}`.")
        # For a oneshot service, systemctl's own verdict is all that there is.
        checks = [] if self._is_oneshot() else [{"type": "service", "unit": self.name, "steady": _STEADY_SECONDS}]
        # One that crashes in a loop may be seen as active just after its process has gone.
        age = plan.snapshot.now - (unit["started"] or plan.snapshot.now)
        is_settled = unit["state"] == "active" and (age > _SETTLED_SECONDS or self._is_oneshot())
        plan.activate(
            unit_activation(unit, "restart", checks, daemon_reload=False, was_down=not must_work),
            unit_activation(unit, "restart", checks, daemon_reload=False, was_down=not is_settled),
        )

    def _leave_stopped(self, may_restart_later: bool) -> None:
        plan = self._plan
        plan.is_pending = True
        message = f"{self.name} is stopped and stays stopped."
        plan.warn("service-stopped", message, f"It takes up the change with `systemctl start {self.name}`.")
        if may_restart_later:
            restart_if_running(plan, self.name)

    def _is_oneshot(self) -> bool:
        directives = []
        for path, text in self._texts(self._plan.before):
            with parsing(path):
                directives += unit_file.parse(text)
        types = [each.value.text for each in directives if (each.section, each.key) == ("Service", "Type")]
        return types[-1:] == ["oneshot"]

    def _inherited(self) -> dict[str, str]:
        """What the process has from elsewhere than its unit: systemd's defaults, or a wrapper script."""
        declared = self._declared(self._plan.before)
        running: dict[str, str] = self._unit["env"]
        return {name: value for name, value in running.items() if name not in declared and _ROOT not in value}

    def _declared(self, files: Draft) -> dict[str, str]:
        return network_variables({name: each.value for name, each in self._read(files).environment.items()})

    def _read(self, files: Draft, with_ours: bool = True) -> service_command.Service:
        with parsing(self.name):
            return service_command.read(self._texts(files, with_ours), partial(lenient_text, files), files.glob)

    def _texts(self, files: Draft, with_ours: bool = True) -> list[tuple[str, str]]:
        theirs = [path for path in self._unit["files"] if path != self._drop_in]
        drop_ins = sorted(theirs[1:] + ([self._drop_in] if with_ours else []), key=posixpath.basename)
        return [(path, text) for path in theirs[:1] + drop_ins if (text := lenient_text(files, path)) is not None]
