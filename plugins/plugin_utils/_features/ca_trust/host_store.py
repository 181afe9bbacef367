"""The host's trust store: keeping its generated bundle in step with its anchors.

A digest is the hexadecimal SHA-256 of a certificate.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ....module_utils._protocol.journal import CommandCheck, CommandStep
from ....module_utils._trust_store.contents import P11_KIT_ALL
from ..._core.catalogue import Code
from ..._core.certificates import Certificate, hex_digits
from ..._core.disruptions import Disruption
from ..._core.findings import Refusal
from ..._core.wording import some_of
from ..._planning.draft import Draft
from ..._planning.plan import Plan
from .anchors import Anchors, digest_of, digests_of
from .host_layouts import find_layout, store_contents, trusted_by_host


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
        return (
            f"refreshing the trust store drops SHA-256 {some_of(self.digests)}, "
            f"which only {self.bundle} still has"
        )

    def way_out(self) -> str:
        return f"To keep a CA that was added to a bundle by hand, save it as {self.anchor_pattern}."


class HostStore:
    def __init__(self, plan: Plan) -> None:
        layout = find_layout(plan)
        if layout is None:
            message = "The node has no trust store that nodemend knows how to refresh."
            fix = "Install its ca-certificates package, or use the scope service."
            raise Refusal(Code.TRUST_STORE, message, fix)
        self._plan = plan
        self._layout = layout
        self._contents = store_contents(plan)
        self._bundled = trusted_by_host(plan)
        # What a refresh would put in the bundle now; None if that is not known.
        self._sources = layout.find_sources(plan, self._contents)
        self.is_changed = False

    def anchors(self, files: Draft) -> Anchors:
        return Anchors(files, self._layout.directory, self._layout.suffix)

    def lost_digests(self) -> set[str]:
        """Return the CAs that the host trusts now, and would not after the plan."""
        return (self._removed_digests() & self._bundled) - self._kept_by_others()

    def refresh_if_needed(
        self, installed: Collection[Certificate], removed_fingerprints: Collection[str]
    ) -> None:
        """Plan one refresh, if an anchor changes or the bundle lags behind."""
        plan = self._plan
        unwanted = self._removed_digests()
        unwanted.update(hex_digits(fingerprint) for fingerprint in removed_fingerprints)
        unwanted -= digests_of(installed)
        self._warn_if_still_trusted(unwanted)
        self._require_read(installed, unwanted)

        anchor_paths = self.anchors(plan.before).paths() + self.anchors(plan.files).paths()
        is_edited = plan.files.is_changed(*anchor_paths)
        unbundled = [ca for ca in installed if digest_of(ca) not in self._bundled]
        self.is_changed = is_edited or bool(unbundled) or self._has_leftovers(unwanted)
        if not self.is_changed:
            return
        if unbundled and not is_edited:
            message = (
                "The CA was in place but missing from the generated bundle, which is made again."
            )
            plan.note(Code.TRUST_STORE, message)

        self._plan_refresh(unwanted)
        for certificate in unbundled:
            plan.work.proofs.append(self._check_of_bundle(certificate))

    @property
    def _read_bundle(self) -> str:
        """Return the bundle in which programs look for a CA."""
        path = self._layout.read_bundle
        return path if path and path in self._contents else self._layout.bundle

    def _require_read(self, installed: Collection[Certificate], unwanted: set[str]) -> None:
        """Refuse a request that would change only a bundle which no program reads."""
        held = set(self._contents.get(self._read_bundle, ()))
        concerned = (digests_of(installed) - held) | (unwanted & held)
        path = self._layout.read_bundle
        if not concerned or not path or path not in self._contents:
            return
        file = self._plan.snapshot.file(path)
        if file and not file["link"]:
            message = (
                f"{path} is a file of its own, and not the link to the generated bundle. "
                "Programs read it first, and no refresh changes it."
            )
            fix = (
                f"Save any CA that only it has in {self._layout.directory}, then run "
                f"`ln -sf {self._layout.bundle} {path}`. Or use the scope service."
            )
            raise Refusal(Code.TRUST_STORE, message, fix)

    def _removed_digests(self) -> set[str]:
        """Return the CAs whose last anchor of ours the plan removes."""
        before = self.anchors(self._plan.before).digests()
        after = self.anchors(self._plan.files).digests()
        return before - after

    def _kept_by_others(self) -> set[str]:
        """Return the CAs that the host has through files that are not ours."""
        our_anchors = self.anchors(self._plan.before)
        if self._sources is None:
            return self._bundled - our_anchors.digests()
        our_paths = set(our_anchors.paths())
        kept = set()
        for digest, paths in self._sources.items():
            if not our_paths.issuperset(paths):
                kept.add(digest)
        return kept

    def _warn_if_still_trusted(self, unwanted: set[str]) -> None:
        still_trusted = sorted(unwanted & self._kept_by_others())
        if still_trusted:
            message = (
                "The host goes on trusting this CA, through a file that nodemend did not install."
            )
            fix = "Remove that file by hand, and refresh the store."
            self._plan.warn(Code.TRUST_STORE, message, fix, ", ".join(still_trusted))

    def _has_leftovers(self, unwanted: set[str]) -> bool:
        """Tell whether the bundle still has an unwanted CA whose file is gone."""
        if self._sources is None:
            return False
        return any(digest not in self._sources for digest in unwanted & self._bundled)

    def _plan_refresh(self, unwanted: set[str]) -> None:
        plan = self._plan
        ours_before = self.anchors(plan.before).digests()
        ours_after = self.anchors(plan.files).digests()

        may_change = ours_before | ours_after | unwanted
        if self._sources and not self._bundled:
            may_change.update(self._sources)  # a node with no bundle at all has nothing to keep
        for side_effect in self._side_effects(may_change):
            plan.disruptions.append(side_effect)
            may_change.update(side_effect.digests)

        coming = (ours_after - ours_before) - self._bundled
        going = (ours_before - ours_after) & self._bundled
        plan.work.steps.append(self._refresh_step(may_change, coming | going))

    def _side_effects(self, asked_for: set[str]) -> list[StartsToTrust | DropsCas]:
        """Return what a refresh would do to the CAs that the request is not about."""
        if self._sources is None:
            return []
        side_effects: list[StartsToTrust | DropsCas] = []
        layout = self._layout

        waiting = sorted(self._sources.keys() - self._bundled - asked_for)
        if waiting:
            paths = sorted({self._sources[digest][0] for digest in waiting})
            side_effects.append(StartsToTrust(tuple(waiting), tuple(paths)))

        after_refresh = {layout.bundle: set(self._sources)}
        if P11_KIT_ALL in self._contents:
            for bundle in layout.other_bundles:
                after_refresh[bundle] = set(self._contents[P11_KIT_ALL])
        for bundle, staying in after_refresh.items():
            held_now = set(self._contents.get(bundle, ()))
            dropped = sorted(held_now - staying - asked_for)
            if dropped:
                anchor_pattern = f"{layout.directory}/NAME{layout.suffix}"
                side_effects.append(DropsCas(tuple(dropped), bundle, anchor_pattern))
        return side_effects

    def _refresh_step(self, may_change: set[str], changed_anchors: set[str]) -> CommandStep:
        # module_utils/_transaction/trust_refresh.py runs it, and holds every other CA where it is.
        command = list(self._layout.refresh)
        label = self._layout.refresh_label or " ".join(command)
        return {
            "type": "command",
            "run": command,
            "undo": command,
            "label": label,
            "undo_label": label,
            "trust_store": {
                "expected": sorted(may_change),
                "anchors": sorted(changed_anchors),
                "timeout": self._plan.settings.timeout,
            },
        }

    def _check_of_bundle(self, certificate: Certificate) -> CommandCheck:
        """Return the check that the refresh has put a certificate in the bundle."""
        bundle = self._read_bundle
        # This is the last line of base64 that is sure to be a full one.
        end_of_signature = certificate.pem.splitlines()[-3]
        return {
            "type": "command",
            "argv": ["grep", "-qF", "-e", end_of_signature, bundle],
            "code": Code.TRUST_STORE.value,
            "message": f"The refresh did not put {certificate.subject} in {bundle}.",
            "fix": (
                "Some stores take only a certificate that is marked as a CA. "
                "The scope service takes any."
            ),
        }
