"""The named service: the variables that it starts with, CAs for it alone, and its restart."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

from ....module_utils._probe_rules import network_variables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._formats.systemd import service_command
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft, parsing
from ..._planning.plan import Plan
from ..._runtimes.units import unit_for
from .anchors import Anchors
from .stores import Layout
from .subject_hash import subject_hash

_ROOT = "/etc/nodemend/ca-trust"
_FILE, _DIRECTORY = "SSL_CERT_FILE", "SSL_CERT_DIR"
_GO_DIRECTORIES = ("/etc/ssl/certs", "/etc/pki/tls/certs")
_DERIVED = re.compile(r"bundle\.pem|environment|[0-9a-f]{8}\.\d+")
_HEADER = "# Written by nodemend, so that this service trusts more CAs than the host does.\n"


def usual_paths(name: str) -> list[str]:
    units = [f"{folder}/systemd/system/{name}" for folder in ("/etc", "/lib", "/usr/lib")]
    return [*units, *(f"{unit}.d" for unit in units), f"{_ROOT}/{name}", posixpath.dirname(_ROOT)]


def usual_environment(name: str) -> dict[str, str]:
    """What a service that sets no such variable itself has, on most layouts, once it has CAs of its own."""
    return {_FILE: f"{_ROOT}/{name}/bundle.pem"}


class Service:
    def __init__(self, plan: Plan, name: str, daemon: Daemon | None) -> None:
        """`daemon` is None for a service that has been uninstalled, and may have left our files behind."""
        self._plan = plan
        self._daemon = daemon
        self._unit_files: list[str] = daemon.unit["files"] if daemon and daemon.unit else []
        self.name = name
        self._directory = f"{_ROOT}/{self.name}"
        self._drop_in = f"/etc/systemd/system/{self.name}.d/zz-nodemend-ca-trust.conf"
        self._is_reloaded = False
        self.is_changed = False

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
            raise Refusal(
                Code.TRUST_STORE, message, "Use the scope service (`-e nodemend_ca_scope=service`)."
            )

    def settle(self, layout: Layout | None) -> None:
        """Point the service at its own anchors, or stop doing so if none is left."""
        plan, files = self._plan, self._plan.files
        wanted = self._pointing_files(layout) if self.anchors(files).paths() else {}
        derived = [
            f"{self._directory}/{name}"
            for name in files.names(self._directory)
            if _DERIVED.fullmatch(name)
        ]
        for path in sorted({*derived, self._drop_in} - wanted.keys()):
            files.delete(path)
        for path, text in wanted.items():
            files.write(path, text)
        if not wanted and files.is_changed(self._drop_in):
            for directory in (
                self._directory,
                _ROOT,
                posixpath.dirname(_ROOT),
                posixpath.dirname(self._drop_in),
            ):
                if not files.names(directory):
                    files.delete_directory(directory)
        anchors = [*self.anchors(plan.before).paths(), *self.anchors(files).paths()]
        self.is_changed = files.is_changed(*anchors, *derived, *wanted, self._drop_in)
        if wanted and not any(
            self._directory in value for value in self.environment(files).values()
        ):
            raise self._overridden()
        loaded = self._unit_files  # a masked unit has none
        is_unloaded = bool(wanted and loaded) and self._drop_in not in loaded
        if plan.settings.activate and (files.is_changed(self._drop_in) or is_unloaded):
            plan.work.reload_units()
            self._is_reloaded = True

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
            others = (
                []
                if sets_neither
                else own[_DIRECTORY].split(":")
                if _DIRECTORY in own
                else _GO_DIRECTORIES
            )
            name, value = _DIRECTORY, ":".join(dict.fromkeys([*others, self._directory]))
            files, seen = {}, Counter[str]()
            for (
                certificate
            ) in certificates:  # OpenSSL, unlike Go, reads only files that are named like this
                hashed = subject_hash(certificate)
                files[f"{self._directory}/{hashed}.{seen[hashed]}"] = certificate.pem
                seen[hashed] += 1
        if not re.fullmatch(r"[\w./:@+ -]+", value):
            raise self._overridden()
        if name not in theirs or not theirs[name].in_env_file:
            return files | {self._drop_in: f'{_HEADER}[Service]\nEnvironment="{name}={value}"\n'}
        # Any EnvironmentFile= beats every Environment=.
        path = f"{self._directory}/environment"
        return files | {
            path: f'{name}="{value}"\n',
            self._drop_in: f"{_HEADER}[Service]\nEnvironmentFile={path}\n",
        }

    def _overridden(self) -> Refusal:
        message = f"{self.name} sets {_FILE} or {_DIRECTORY} in a way that a drop-in cannot add to."
        return Refusal(
            Code.TRUST_STORE,
            message,
            "Add the CA to the place that it names, or use the scope host.",
        )

    def is_behind(self, anchors: Iterable[str]) -> bool:
        """It has failed, or it read its roots before these were there."""
        snapshot, daemon = self._plan.snapshot, self._daemon
        if daemon is None or daemon.unit is None:
            return False
        started = daemon.process["started"] if daemon.process else snapshot.now
        written = [file["modified"] for file in map(snapshot.file, anchors) if file]
        is_older = any(started < time <= snapshot.now for time in written)
        return is_older or daemon.unit["state"] == "failed" or self._is_reloaded

    def restart(self, must_work: bool) -> None:
        """Go reads its roots once. A service that has just lost a CA is not expected to work."""
        plan = self._plan
        if not plan.settings.activate or self._daemon is None:
            return
        unit = unit_for(plan, self._daemon)
        must_work |= self._daemon.kind != "service"  # a runtime or a kubelet starts without it
        if not (must_work or unit.why_left_alone()):
            message = f"{self.name} is restarted without the CA, and fails if it still needs it."
            plan.warn(Code.UNTRUSTED_CA, message, f"Look at `systemctl status {self.name}`.")
        plan.restarts.want(unit.daemon, "restart", must_work=must_work)

    def _inherited(self) -> dict[str, str]:
        """What the process has from elsewhere than its unit: systemd's defaults, or a wrapper script."""
        declared = self._declared(self._plan.before)
        running = network_variables(self._daemon.env) if self._daemon else {}
        return {
            name: value
            for name, value in running.items()
            if name not in declared and _ROOT not in value
        }

    def _declared(self, files: Draft) -> dict[str, str]:
        return network_variables(
            {name: each.value for name, each in self._read(files).environment.items()}
        )

    def _read(self, files: Draft, with_ours: bool = True) -> service_command.Service:
        with parsing(self.name):
            return service_command.read(
                self._texts(files, with_ours), files.lenient_text, files.glob
            )

    def _texts(self, files: Draft, with_ours: bool = True) -> list[tuple[str, str]]:
        theirs = [path for path in self._unit_files if path != self._drop_in]
        drop_ins = sorted(
            theirs[1:] + ([self._drop_in] if with_ours else []), key=posixpath.basename
        )
        return [
            (path, text)
            for path in theirs[:1] + drop_ins
            if (text := files.lenient_text(path)) is not None
        ]
