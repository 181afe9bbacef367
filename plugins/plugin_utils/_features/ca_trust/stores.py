"""The host's trust store: which layout a node has, and keeping its generated bundle in step with its anchors."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

from ....module_utils._files import Json
from ....module_utils._trust import P11_KIT_ALL, P11_KIT_ANCHORS
from ..._core.catalogue import Code
from ..._core.certificates import Certificate, hex_digits
from ..._core.disruptions import Disruption
from ..._core.findings import Refusal
from ..._core.wording import some_of
from ..._planning.draft import Draft
from ..._planning.plan import Plan
from . import sources
from .anchors import Anchors
from .sources import LOCAL, SELECTION, Contents, Sources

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
    find_sources: Callable[[Plan, Contents], Sources | None]
    bundle: str = _BUNDLE
    other_bundles: tuple[str, ...] = ()  # p11-kit generates these too
    has_hashed_directory: bool = True  # OpenSSL finds the public roots without the bundle


_RHEL, _SUSE, _ARCH = (
    "/etc/pki/ca-trust/source/anchors",
    "/etc/pki/trust/anchors",
    "/etc/ca-certificates/trust-source",
)
DEBIAN = Layout(SELECTION, _UPDATE, LOCAL, ".crt", ("sh", "-c", _DEBIAN_REFRESH), sources.of_debian)
LAYOUTS = (
    Layout("/etc/flatcar", _UPDATE, "/etc/ssl/certs", ".pem", (_UPDATE,), sources.of_flatcar),
    Layout("/etc/alpine-release", _UPDATE, LOCAL, ".crt", (_UPDATE,), sources.of_alpine),
    DEBIAN,
    Layout(
        marker=_RHEL,
        program="update-ca-trust",
        directory=_RHEL,
        suffix=".crt",
        refresh=("update-ca-trust", "extract"),
        find_sources=sources.of_p11_kit,
        bundle="/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        other_bundles=(
            "/etc/pki/ca-trust/extracted/openssl/ca-bundle.trust.crt",
            "/etc/pki/ca-trust/extracted/java/cacerts",
        ),
        has_hashed_directory=False,
    ),
    Layout(
        marker=_SUSE,
        program=_UPDATE,
        directory=_SUSE,
        suffix=".pem",
        refresh=(_UPDATE,),
        find_sources=sources.of_p11_kit,
        bundle="/etc/ssl/ca-bundle.pem",
        other_bundles=("/var/lib/ca-certificates/java-cacerts",),
    ),
    Layout(
        marker=_ARCH,
        program="trust",
        directory=f"{_ARCH}/anchors",
        suffix=".crt",
        refresh=("trust", "extract-compat"),
        find_sources=sources.of_p11_kit,
        other_bundles=("/etc/ca-certificates/extracted/ca-bundle.trust.crt",),
    ),
)
PATHS = [*(layout.marker for layout in LAYOUTS), LOCAL]
_BUNDLES = sorted(
    {bundle for layout in LAYOUTS for bundle in (layout.bundle, *layout.other_bundles)}
)
_CONTENTS = {
    "type": "certificates",
    "paths": [*_BUNDLES, *sources.PATHS, P11_KIT_ANCHORS, P11_KIT_ALL],
}
_PROGRAMS = {layout.program: {"type": "program", "name": layout.program} for layout in LAYOUTS}
QUESTIONS: list[Json] = [_CONTENTS, *_PROGRAMS.values()]


@dataclass(frozen=True)
class StartsToTrust(Disruption):
    digests: tuple[str, ...]
    paths: tuple[str, ...]

    def describe(self) -> str:
        return f"refreshing the trust store also starts to trust {some_of(self.paths)}"

    def way_out(self) -> str:
        return (
            "Move away the CAs that are waiting to be trusted, or refresh the store yourself first."
        )


@dataclass(frozen=True)
class DropsCas(Disruption):
    digests: tuple[str, ...]
    bundle: str
    anchor_pattern: str

    def describe(self) -> str:
        return f"refreshing the trust store drops SHA-256 {some_of(self.digests)}, which only {self.bundle} still has"

    def way_out(self) -> str:
        return f"To keep a CA that was added to a bundle by hand, save it as {self.anchor_pattern}."


def find_layout(plan: Plan) -> Layout | None:
    for layout in LAYOUTS:
        is_marked = plan.before.is_directory(layout.marker) or plan.snapshot.file(layout.marker)
        if is_marked and plan.snapshot.ask(_PROGRAMS[layout.program]):
            return layout
    return None


def trusted_by_host(plan: Plan, layout: Layout | None) -> set[str]:
    """The hexadecimal SHA-256 of each certificate in the generated bundle."""
    return set(plan.snapshot.ask(_CONTENTS).get(layout.bundle, ())) if layout else set()


def _digests(certificates: Collection[Certificate]) -> set[str]:
    return {hex_digits(certificate.fingerprint) for certificate in certificates}


class HostStore:
    def __init__(self, plan: Plan) -> None:
        layout = find_layout(plan)
        if layout is None:
            message = "The node has no trust store that nodemend knows how to refresh."
            raise Refusal(
                Code.TRUST_STORE,
                message,
                "Install its ca-certificates package, or use the scope service.",
            )
        self._plan = plan
        self.layout = layout
        self.is_changed = False
        self._contents: Contents = plan.snapshot.ask(_CONTENTS)
        self._bundled = trusted_by_host(plan, layout)
        self._sources = layout.find_sources(plan, self._contents)

    def anchors(self, files: Draft) -> Anchors:
        return Anchors(files, self.layout.directory, self.layout.suffix)

    def settle(self, installed: Collection[Certificate], removed: Collection[str]) -> None:
        """Plan one refresh, if an anchor changes or the bundle lags behind. `removed` are fingerprints."""
        plan = self._plan
        old, new = self.anchors(plan.before), self.anchors(plan.files)
        ours_before, ours_after = _digests(old.certificates()), _digests(new.certificates())
        unwanted = set(map(hex_digits, removed))
        missing = [
            certificate
            for certificate in installed
            if hex_digits(certificate.fingerprint) not in self._bundled
        ]
        leftovers: set[str] = set()
        if self._sources is not None:
            leftovers = (unwanted & self._bundled) - self._sources.keys()
        is_edited = plan.files.is_changed(*old.paths(), *new.paths())
        self.is_changed = bool(is_edited or missing or leftovers)
        if kept := unwanted & self._kept_by_others(ours_before):
            message = (
                "The host goes on trusting this CA, through a file that nodemend did not install."
            )
            plan.warn(
                Code.TRUST_STORE,
                message,
                "Remove that file by hand, and refresh the store.",
                ", ".join(kept),
            )
        if not self.is_changed:
            return
        if missing and not is_edited:
            plan.note(
                Code.TRUST_STORE,
                "The CA was in place but missing from the generated bundle, which is made again.",
            )

        expected = ours_before | ours_after | unwanted
        if not self._bundled:  # a node with no bundle at all has nothing to keep
            expected |= set(self._sources or ())
        for effect in self._side_effects(expected):
            plan.disruptions.append(effect)
            expected.update(effect.digests)
        coming = ours_after - ours_before - self._bundled
        going = (ours_before - ours_after) & self._bundled
        plan.work.steps.append(self._refresh(expected, coming | going))
        plan.work.proofs += map(self._is_bundled, missing)

    def _refresh(self, expected: set[str], anchors: set[str]) -> Json:
        """`module_utils/_trust_store/refresh.py` runs this step, and holds every other CA where it is."""
        command = list(self.layout.refresh)
        label = _UPDATE if self.layout is DEBIAN else " ".join(command)
        store = {
            "expected": sorted(expected),
            "anchors": sorted(anchors),
            "timeout": self._plan.settings.timeout,
        }
        step = {
            "type": "command",
            "run": command,
            "undo": command,
            "label": label,
            "undo_label": label,
        }
        return {**step, "trust_store": store}

    def lost(self) -> set[str]:
        """The hexadecimal SHA-256 of each CA that the host trusts now, and would not after the plan."""
        before, after = (
            _digests(self.anchors(files).certificates())
            for files in (self._plan.before, self._plan.files)
        )
        return (before - after - self._kept_by_others(before)) & self._bundled

    def _kept_by_others(self, ours: set[str]) -> set[str]:
        if self._sources is None:
            return self._bundled - ours
        own_paths = set(self.anchors(self._plan.before).paths())
        return {digest for digest, paths in self._sources.items() if set(paths) - own_paths}

    def _side_effects(self, expected: set[str]) -> list[StartsToTrust | DropsCas]:
        if self._sources is None:
            return []
        effects: list[StartsToTrust | DropsCas] = []
        if woken := sorted(self._sources.keys() - self._bundled - expected):
            paths = sorted({self._sources[digest][0] for digest in woken})
            effects.append(StartsToTrust(tuple(woken), tuple(paths)))
        staying = {self.layout.bundle: set(self._sources)}
        if P11_KIT_ALL in self._contents:
            for bundle in self.layout.other_bundles:
                staying[bundle] = set(self._contents[P11_KIT_ALL])
        for bundle, digests in staying.items():
            if dropped := sorted(set(self._contents.get(bundle, ())) - digests - expected):
                effects.append(
                    DropsCas(
                        tuple(dropped), bundle, f"{self.layout.directory}/NAME{self.layout.suffix}"
                    )
                )
        return effects

    def _is_bundled(self, certificate: Certificate) -> Json:
        end_of_signature = certificate.pem.splitlines()[-3]
        return {
            "type": "command",
            "argv": ["grep", "-qF", "-e", end_of_signature, self.layout.bundle],
            "code": Code.TRUST_STORE,
            "message": f"The refresh did not put {certificate.subject} in {self.layout.bundle}.",
            "fix": "Some stores take only a certificate that is marked as a CA. The scope service takes any.",
        }
