"""The service that needs a CA: the variables that it starts with, and its restart."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from ....module_utils._probe_rules import network_variables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._formats.systemd import service_command
from ..._formats.systemd.dialect import NEWEST
from ..._formats.systemd.expansion import Variable
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft, parsing
from ..._planning.plan import Plan
from ..._planning.services import dialect_of
from ..._runtimes.units import unit_for

# Go has two sources of roots, a bundle and some directories. Each variable replaces one of them.
CERT_FILE = "SSL_CERT_FILE"
CERT_DIR = "SSL_CERT_DIR"
GO_DIRECTORIES = ("/etc/ssl/certs", "/etc/pki/tls/certs")

SERVICE_STORES = "/etc/nodemend/ca-trust"  # a service with CAs of its own has a directory here


class Service:
    def __init__(self, plan: Plan, name: str, daemon: Daemon | None) -> None:
        """`daemon` is None for a service that has been uninstalled."""
        self._plan = plan
        self._daemon = daemon
        self._reloads_unit = False
        self.name = name
        self.our_drop_in = f"/etc/systemd/system/{name}.d/zz-nodemend-ca-trust.conf"
        # Its own file and then its drop-ins, as systemd has loaded them. A masked unit has none.
        self.loaded_files: list[str] = []
        self._dialect = dialect_of(daemon) if daemon else NEWEST
        if daemon and daemon.unit:
            self.loaded_files = daemon.unit["files"]

    # Its variables

    def environment(self, files: Draft) -> dict[str, str]:
        """Return the proxy and trust variables of its next start."""
        return self._declared_environment(files) | self.inherited_environment()

    def inherited_environment(self) -> dict[str, str]:
        """Return what the process has from systemd's defaults or from a wrapper script."""
        declared = self._declared_environment(self._plan.before)
        if self._daemon is None:
            return {}
        inherited = {}
        for name, value in network_variables(self._daemon.env).items():
            if name not in declared and SERVICE_STORES not in value:
                inherited[name] = value
        return inherited

    def variables_without_our_drop_in(self) -> dict[str, Variable]:
        return self._read_variables(self._plan.files, with_our_drop_in=False)

    def require_host_trust(self) -> None:
        """Refuse a service that does not read the host's trust store."""
        env = self.environment(self._plan.files)
        if CERT_FILE not in env or CERT_DIR not in env:
            return
        directories = [posixpath.dirname(env[CERT_FILE]), *env[CERT_DIR].split(":")]
        if any(directory.rstrip("/") in GO_DIRECTORIES for directory in directories):
            return
        message = (
            f"{self.name} sets both {CERT_FILE} and {CERT_DIR}, "
            "so it does not read the host's trust store."
        )
        fix = "Use the scope service (`-e nodemend_ca_scope=service`)."
        raise Refusal(Code.TRUST_STORE, message, fix)

    def _declared_environment(self, files: Draft) -> dict[str, str]:
        variables = self._read_variables(files, with_our_drop_in=True)
        return network_variables({name: variable.value for name, variable in variables.items()})

    def _read_variables(self, files: Draft, *, with_our_drop_in: bool) -> dict[str, Variable]:
        other_paths = [path for path in self.loaded_files if path != self.our_drop_in]
        drop_ins = other_paths[1:]
        if with_our_drop_in:
            drop_ins.append(self.our_drop_in)
        paths = other_paths[:1] + sorted(drop_ins, key=posixpath.basename)

        texts = []
        for path in paths:
            text = files.lenient_text(path)
            if text is not None:
                texts.append((path, text))
        with parsing(self.name):
            return service_command.read(
                texts, files.lenient_text, files.glob, self.name, dialect=self._dialect
            ).environment

    # Its restart

    def reload_unit(self) -> None:
        """Have systemd read the unit's files again. The process then lacks what is new in them."""
        self._plan.work.reload_units()
        self._reloads_unit = True

    def has_yet_to_read(self, anchor_paths: Iterable[str]) -> bool:
        """Tell whether it has failed, or read its roots before these were there."""
        daemon = self._daemon
        if daemon is None or daemon.unit is None:
            return False
        snapshot = self._plan.snapshot
        started = daemon.process["started"] if daemon.process else snapshot.now
        for path in anchor_paths:
            file = snapshot.file(path)
            if file and started < file["modified"] <= snapshot.now:
                return True
        return daemon.unit["state"] == "failed" or self._reloads_unit

    def restart(self, *, must_work: bool) -> None:
        """Ask for a restart, since Go reads its roots only once.

        `must_work` is false for a service that has just lost its CA.
        """
        plan = self._plan
        if not plan.settings.activate or self._daemon is None:
            return
        unit = unit_for(plan, self._daemon)
        if self._daemon.kind != "service":
            must_work = True  # a runtime or a kubelet starts without the CA
        if not must_work and not unit.why_left_alone():
            message = f"{self.name} is restarted without the CA, and fails if it still needs it."
            plan.warn(Code.UNTRUSTED_CA, message, f"Look at `systemctl status {self.name}`.")
        plan.restarts.want(unit.daemon, "restart", must_work=must_work)
