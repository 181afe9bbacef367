"""The answers of k3s and RKE2 to diagnosis."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Finding
from ..._core.fixes import Fix, RunPlaybook
from ..._core.versions import parse_version
from ..containerd.audit.rejected_hosts import rejected_hosts_file
from ..containerd.config import Config
from ..containerd.inexpressible import in_hosts_files
from ..containerd.sandbox_setup import ContainerdSandboxSetup
from ..containerd.schema import CONFIG_PATH, SANDBOX_IMAGE
from ..interface.audit import Audit, FileCheck, Lookalike
from ..interface.sandbox_setup import SandboxSetup
from ..interface.unread_setting import UnreadSetting
from . import unread
from .generated import LOGINS, PAUSE_IMAGE, ROUTES, Generated
from .lookalikes import LOOKALIKE_PATHS
from .options import PAUSE_OPTION
from .planner import Rancher

# A start writes all of its files within this time.
_WRITING_SECONDS = 5


class RancherAudit(Audit[Rancher]):
    def file_checks(self) -> list[FileCheck]:
        return [FileCheck("the runtime's files", self._file_faults)]

    def unread_settings(self) -> Iterator[UnreadSetting]:
        yield from self._in_hand_written_files()
        yield from unread.in_registries_file(self.runtime)
        yield from unread.in_generated_files(self.runtime, self._edited_by_hand())

    def inexpressible(self) -> Iterator[tuple[str, str]]:
        file = self.runtime.registries_file(self.files)
        for host in file.section("configs"):
            if (file.entry("configs", host).get("auth") or {}).get("identity_token"):
                yield "a login by token", f"{file.path}: {host}"
        for name in file.section("mirrors"):
            if not file.endpoints(name):
                yield (
                    "an entry with no endpoints, as for the embedded mirror",
                    f"{file.path}: {name}",
                )
        yield from in_hosts_files(self.runtime.generated(self.files).hosts)

    def _in_hand_written_files(self) -> Iterator[UnreadSetting]:
        # Only a running k3s or RKE2 tells its containerd's version.
        binary = parse_version(self.runtime.daemon.reported_version)
        if not binary:
            return
        options = self.runtime.options(self.files)
        generated = Generated(self.files, options.generated_directory, binary)
        for name in sorted(generated.hand_written_names()):
            directory = generated.hand_written(name) or ""
            yield from rejected_hosts_file(
                self.files, name, directory, generated.layout, is_ours_to_edit=False
            )

    def sandbox_setup(self) -> SandboxSetup:
        binary = parse_version(self.runtime.daemon.reported_version)
        if not binary:
            return SandboxSetup()
        directory = self.runtime.options(self.files).generated_directory
        config = Config(self.files, Generated(self.files, directory, binary).layout)
        return ContainerdSandboxSetup(self.runtime, config, is_editable=False)

    def restated_edits(self) -> dict[str, object]:
        variables = super().restated_edits()
        if self.runtime.has_unread_sandbox_image():
            variables["pause_image"] = self.runtime.sandbox_image(self.files)
        return variables

    def lookalike_files(self, name: str) -> Iterator[Lookalike]:
        for path in LOOKALIKE_PATHS:
            yield Lookalike(path, self.runtime.options(self.files).registries_path)

    def hosts_with_logins(self) -> list[str]:
        file = self.runtime.registries_file(self.files)
        return sorted(host for host in file.section("configs") if file.login(host))

    def _file_faults(self) -> Iterator[Finding]:
        name = self.runtime.name
        file = self.runtime.registries_file(self.files)

        ignored_parts = self._parts_lost_to_template()
        if ignored_parts:
            yield self.runtime.ignored_by_template(ignored_parts)

        yield from self._overridden_by_drop_ins()

        edited = self._edited_by_hand()
        if edited:
            config = self.runtime.options(self.files).config
            yield _ignored(
                f"A file that {name} generates was edited by hand. "
                "Its next start overwrites the edit.",
                f"Put the setting in {file.path} or {config}, as nodemend does.",
                ", ".join(edited),
            )

        unknown_keys = file.unknown_keys()
        if unknown_keys:
            yield _ignored(
                f"{name} silently ignores some keys in its registries.yaml.",
                "Correct their spelling.",
                ", ".join(unknown_keys[:8]),
            )

        if file.login(names.DOCKER_HUB) and not file.login(names.DOCKER_HUB_API):
            fix: Fix = (
                f"Put it under the host that is contacted: {names.DOCKER_HUB_API}, "
                "or a mirror's own."
            )
            if not file.endpoints(names.DOCKER_HUB):  # with a mirror, it may be the mirror's login
                entry = {"name": names.DOCKER_HUB, "reuse": ["login"]}
                fix = RunPlaybook("apply", {"registries": [entry]})
            yield _ignored(
                "The login under docker.io in registries.yaml is never sent.", fix, file.path
            )

    def _overridden_by_drop_ins(self) -> Iterator[Finding]:
        runtime = self.runtime
        overridden = {}
        if runtime.options(self.files).get(PAUSE_OPTION) not in (
            None,
            runtime.sandbox_image(self.files),
        ):
            overridden[SANDBOX_IMAGE] = f"the {PAUSE_IMAGE}"
        has_registries = runtime.registries_file(self.files).registries()
        if has_registries and not runtime.reads_own_hosts_files(self.files):
            overridden[CONFIG_PATH] = ROUTES
        for key, what in overridden.items():
            finding = runtime.overridden_by_drop_in(key, what)
            if finding:
                yield finding

    def _parts_lost_to_template(self) -> list[str]:
        """Return the kinds of setting that are given, and that a custom template leaves out."""
        file = self.runtime.registries_file(self.files)
        generated = self.runtime.generated(self.files)
        is_given = {
            ROUTES: any(
                file.endpoints(name) or file.tls(names.api_host(name)) for name in file.registries()
            ),
            LOGINS: any(file.login(host) for host in file.section("configs")),
            PAUSE_IMAGE: bool(self.runtime.options(self.files).get(PAUSE_OPTION)),
        }
        return [part for part in generated.ignored() if is_given[part]]

    def _edited_by_hand(self) -> list[str]:
        """Return the generated files that are much newer than the oldest of them."""
        times = {}
        for path in self.runtime.generated(self.files).files():
            file = self.runtime.plan.snapshot.file(path)
            if file:
                times[path] = file["modified"]
        written_by = min(times.values(), default=0) + _WRITING_SECONDS
        return [path for path, time in times.items() if time > written_by]


def _ignored(message: str, fix: Fix, evidence: str) -> Finding:
    return Finding(Code.IGNORED_CONFIG, "warning", message, fix, evidence)
