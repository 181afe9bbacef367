"""The host's trust store: which layout a node has, and keeping its generated bundle in step with its anchors."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ...module_utils._files import Json
from .._certificates import Certificate, hex_digits
from .._disruptions import Disruption
from .._draft import Draft
from .._findings import Refusal
from .._plan import Plan
from .._services import lenient_text
from .anchors import Anchors

_LOCAL = "/usr/local/share/ca-certificates"
_SHIPPED = "/usr/share/ca-certificates"
_SELECTION = "/etc/ca-certificates.conf"
_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
_UPDATE = "update-ca-certificates"
# After a removal, Debian's script leaves dangling links. Its --fresh would also take links that others made.
_DEBIAN_REFRESH = f"{_UPDATE} && find /etc/ssl/certs/ -maxdepth 1 -xtype l -delete && openssl rehash /etc/ssl/certs"


@dataclass(frozen=True)
class Layout:
    """A node has it if it has the `marker` and the `program`."""

    marker: str
    program: str
    directory: str
    suffix: str
    refresh: tuple[str, ...]
    bundle: str = _BUNDLE
    has_hashed_directory: bool = True  # OpenSSL finds the public roots without the bundle


_RHEL, _SUSE, _ARCH = "/etc/pki/ca-trust/source/anchors", "/etc/pki/trust/anchors", "/etc/ca-certificates/trust-source"
DEBIAN = Layout(_SELECTION, _UPDATE, _LOCAL, ".crt", ("sh", "-c", _DEBIAN_REFRESH))
LAYOUTS = (
    Layout("/etc/flatcar", _UPDATE, "/etc/ssl/certs", ".pem", (_UPDATE,)),
    Layout("/etc/alpine-release", _UPDATE, _LOCAL, ".crt", (_UPDATE,)),
    DEBIAN,
    Layout(
        marker=_RHEL,
        program="update-ca-trust",
        directory=_RHEL,
        suffix=".crt",
        refresh=("update-ca-trust", "extract"),
        bundle="/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        has_hashed_directory=False,
    ),
    Layout(_SUSE, _UPDATE, _SUSE, ".pem", (_UPDATE,), "/etc/ssl/ca-bundle.pem"),
    Layout(_ARCH, "trust", f"{_ARCH}/anchors", ".crt", ("trust", "extract-compat")),
)
PATHS = [*(layout.marker for layout in LAYOUTS), _LOCAL]
_CONTENTS = {"type": "certificates", "paths": [*sorted({layout.bundle for layout in LAYOUTS}), _LOCAL, _SHIPPED]}
_PROGRAMS = {layout.program: {"type": "program", "name": layout.program} for layout in LAYOUTS}
QUESTIONS: list[Json] = [_CONTENTS, *_PROGRAMS.values()]


@dataclass(frozen=True)
class StartsToTrust(Disruption):
    path: str

    def describe(self) -> str:
        return f"refreshing the trust store also starts to trust {self.path}"


@dataclass(frozen=True)
class DropsCa(Disruption):
    digest: str
    bundle: str

    def describe(self) -> str:
        return f"refreshing the trust store drops SHA-256 {self.digest}, which only {self.bundle} still has"


def find_layout(plan: Plan) -> Layout | None:
    for layout in LAYOUTS:
        is_marked = plan.before.is_directory(layout.marker) or plan.snapshot.file(layout.marker)
        if is_marked and plan.snapshot.ask(_PROGRAMS[layout.program]):
            return layout
    return None


def trusted_by_host(plan: Plan, layout: Layout | None) -> set[str]:
    """The hexadecimal SHA-256 of each certificate in the generated bundle."""
    return set(plan.snapshot.ask(_CONTENTS).get(layout.bundle, ())) if layout else set()


class HostStore:
    def __init__(self, plan: Plan) -> None:
        layout = find_layout(plan)
        if layout is None:
            message = "The node has no trust store that nodemend knows how to refresh."
            raise Refusal("trust-store", message, "Install its ca-certificates package, or use the scope service.")
        self._plan = plan
        self.layout = layout
        self.is_changed = False
        self._bundled = trusted_by_host(plan, layout)

    def anchors(self, files: Draft) -> Anchors:
        return Anchors(files, self.layout.directory, self.layout.suffix)

    def settle(self, installed: Collection[Certificate], removed: Collection[str]) -> None:
        """Plan one refresh, if an anchor changes or the bundle lags behind. `removed` are fingerprints."""
        plan = self._plan
        old, new = self.anchors(plan.before), self.anchors(plan.files)
        missing = [each for each in installed if hex_digits(each.fingerprint) not in self._bundled]
        leftovers = {hex_digits(each) for each in removed} & self._bundled
        if self.layout is DEBIAN:
            leftovers -= set(self._debian_sources())
        is_edited = plan.files.is_changed(*old.paths(), *new.paths())
        self.is_changed = bool(is_edited or missing or (leftovers and self.layout is DEBIAN))
        ours = {hex_digits(each.fingerprint) for each in old.certificates()}
        if kept := {hex_digits(each) for each in removed} & self._kept_by_others(ours):
            message = "The host goes on trusting this CA, through a file that nodemend did not install."
            plan.warn("trust-store", message, "Remove that file by hand, and refresh the store.", ", ".join(kept))
        if not self.is_changed:
            return
        if missing and not is_edited:
            plan.note("trust-store", "The CA was in place but missing from the generated bundle, which is made again.")
        if self.layout is DEBIAN:
            plan.disruptions += self._side_effects({*ours, *leftovers, *(hex_digits(e.fingerprint) for e in installed)})
        refresh = {"name": "trust-store", "action": "command", "argv": list(self.layout.refresh)}
        if self.layout is DEBIAN:
            refresh["label"] = _UPDATE
        plan.activate(refresh, refresh)
        plan.proofs += map(self._is_bundled, missing)

    def _kept_by_others(self, ours: set[str]) -> set[str]:
        if self.layout is not DEBIAN:
            return self._bundled - ours
        own_paths = self.anchors(self._plan.before).paths()
        return {digest for digest, paths in self._debian_sources().items() if set(paths) - set(own_paths)}

    def _debian_sources(self) -> dict[str, list[str]]:
        """The files of each certificate that a refresh would put in the bundle now."""
        selected = {f"{_SHIPPED}/{line}" for line in (lenient_text(self._plan.before, _SELECTION) or "").splitlines()}
        sources: dict[str, list[str]] = {}
        for path, digests in self._plan.snapshot.ask(_CONTENTS).items():
            if path in selected or (path.startswith(f"{_LOCAL}/") and path.endswith(".crt")):
                for digest in digests:
                    sources.setdefault(digest, []).append(path)
        return sources

    def _side_effects(self, requested: set[str]) -> list[Disruption]:
        """A second refresh could not undo these. A node with no bundle at all has nothing to keep."""
        sources = self._debian_sources()
        woken = sorted({sources[digest][0] for digest in sources.keys() - self._bundled - requested})
        effects: list[Disruption] = [StartsToTrust(path) for path in woken[:5] if self._bundled]
        for digest in sorted(self._bundled - sources.keys() - requested)[:5]:
            effects.append(DropsCa(digest, _BUNDLE))
        return effects

    def _is_bundled(self, certificate: Certificate) -> Json:
        end_of_signature = certificate.pem.splitlines()[-3]
        return {
            "type": "command",
            "argv": ["grep", "-qF", "-e", end_of_signature, self.layout.bundle],
            "code": "trust-store",
            "message": f"The refresh did not put {certificate.subject} in {self.layout.bundle}.",
            "fix": "Some stores take only a certificate that is marked as a CA. The scope service takes any.",
        }
