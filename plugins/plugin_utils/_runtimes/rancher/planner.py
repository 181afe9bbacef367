"""The planners for k3s and RKE2, which generate their containerd's configuration at each start."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ....module_utils._files import Json
from ....module_utils._probe_rules import network_variables
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.registry import Registry
from ..._core.route import Route, own_url
from ..._core.versions import Version, parse_version
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from ..._planning.restart_wishes import Action
from ..._planning.units.disruptions import UnreadSettings
from ..containerd.engine import CONTAINERD, pins_sandbox_image
from ..interface.runtime import Runtime
from .editor import Editor
from .generated import LOGINS, PAUSE_IMAGE, ROUTES, Generated
from .options import PAUSE_OPTION
from .registries_file import RegistriesFile
from .service import RancherUnit
from .transfer import transfer_losses

# The containerd that came with each Kubernetes release, for a node that is not running to be asked.
_BUNDLED = (
    ((1, 32, 2), (2, 0, 2)),
    ((1, 32), (1, 7, 23)),
    ((1, 31, 6), (2, 0, 2)),
    ((1, 27, 5), (1, 7, 3)),
)
_OLDEST_BUNDLED = (1, 6, 8)


class Rancher(Runtime, RancherUnit):
    engine = CONTAINERD

    def __init__(self, plan: Plan, daemon: Daemon, kubelet: Kubelet | None) -> None:
        super().__init__(plan, daemon, kubelet)
        self._wanted_sandbox_image: str | None = None

    def registries_file(self, files: Draft) -> RegistriesFile:
        return files.remember(
            ("registries", self.daemon.id), lambda: RegistriesFile(files, self.options(files))
        )

    def generated(self, files: Draft) -> Generated:
        return Generated(files, self.options(files).generated_directory, self._containerd)

    @cached_property
    def _containerd(self) -> Version:
        running = parse_version(self.daemon.reported_version)
        return running or next(
            (each for since, each in _BUNDLED if self.version >= since), _OLDEST_BUNDLED
        )

    @property
    def network_environment(self) -> dict[str, str]:
        """A variable that starts with CONTAINERD_ is for containerd alone, under the rest of its name."""
        variables = self.options(self.plan.files).environment
        own = {
            key.removeprefix("CONTAINERD_"): each
            for key, each in variables.items()
            if key.startswith("CONTAINERD_")
        }
        return network_variables(super().network_environment | own)

    def config_files(self, files: Draft) -> list[str]:
        options = self.options(files)
        template = self.generated(files).template
        return [options.registries_path, *options.documents, *([template] if template else [])]

    def configured(self, files: Draft) -> set[str]:
        return self.registries_file(files).registries() | self.generated(files).hand_written_names()

    def route(self, files: Draft, name: str) -> Route:
        file, generated = self.registries_file(files), self.generated(files)
        ignored = generated.ignored()
        source = (
            name if file.has_hosts_file(name) or generated.hand_written(name) else names.EVERY_OTHER
        )
        if ROUTES in ignored:
            found = generated.read().route(name)
        elif generated.hand_written(source) and not file.has_hosts_file(source):
            found = generated.hosts.route(name)
        else:
            found = file.route(name)
        login = generated.read().auth.get if LOGINS in ignored else file.login
        return tuple(replace(each, login=login(each.host)) for each in found)

    def describe(self, files: Draft) -> Json:
        role = "server" if self.options(files).is_server else "agent"
        return {"role": role, "template": self.generated(files).template}

    def unsupported(self, what: str, way_out: str) -> Refusal:
        """Without a version, which is containerd's and has no part in it."""
        fix = super().unsupported(what, way_out).finding.fix
        return Refusal(Code.UNSUPPORTED, f"{self.name} cannot {what}.", fix)

    def set_registries(self, registries: Sequence[Registry]) -> None:
        files = self.plan.files
        accesses = [access for each in registries for access in each.hosts.values()]
        if any(each.transport == "http" or each.needs_tls_settings for each in accesses) or any(
            each.mirrors or each.fallback is False for each in registries
        ):
            self._require_effect(ROUTES)
        if any(each.login for each in accesses):
            self._require_effect(LOGINS)
        for registry in registries:
            if registry.absent and (directory := self.generated(files).hand_written(registry.name)):
                files.delete_directory(directory)
        Editor(self, self.options(files)).apply(registries)
        self._spare_hand_written()
        old, new = self.registries_file(self.plan.before), self.registries_file(files)
        self.plan.disruptions += transfer_losses(
            self.plan.before, self.generated(self.plan.before), old, new
        )

    def _spare_hand_written(self) -> None:
        before, after = (
            self.registries_file(self.plan.before),
            self.registries_file(self.plan.files),
        )
        generated = self.generated(self.plan.files)
        for name in sorted(generated.hand_written_names()):
            if after.has_hosts_file(name) and not before.has_hosts_file(name):
                message = f"{self.name} would delete the hand-written settings of {name} once registries.yaml names it."
                fix = "Give in the entry whatever of them is still needed, move that directory away, and run again."
                raise Refusal(Code.UNSUPPORTED, message, fix, generated.hand_written(name) or "")

    def _require_effect(self, part: str) -> None:
        if part in self.generated(self.plan.before).ignored():
            finding = self.ignored_by_template([part])
            raise Refusal.of(finding)

    def ignored_by_template(self, parts: list[str]) -> Finding:
        message = f"A custom containerd template makes {self.name} ignore its own settings for: {'; '.join(parts)}."
        fix = 'Cut the template down to {{ template "base" . }} and your additions, or make the setting in it.'
        return Finding(
            Code.IGNORED_CONFIG,
            "warning",
            message,
            fix,
            self.generated(self.plan.before).template or "",
        )

    def sandbox_image(self, files: Draft) -> str | None:
        """Unless it is set, only the generated file tells it: each release has its own default."""
        generated = self.generated(files)
        if PAUSE_IMAGE in generated.ignored():
            return generated.sandbox_image
        if written := self._written_sandbox_image(files):
            return written
        is_taken_away = bool(self._written_sandbox_image(self.plan.before))
        return None if is_taken_away else generated.sandbox_image

    def _written_sandbox_image(self, files: Draft) -> str | None:
        return self.options(files).get(PAUSE_OPTION, from_environment=self.name == "rke2")

    def set_sandbox_image(self, image: str) -> None:
        files = self.plan.files
        self._wanted_sandbox_image = image
        if self.sandbox_image(files) != image:
            self._require_effect(PAUSE_IMAGE)
            self.needs_daemon_reload |= self.options(files).set(PAUSE_OPTION, image)

    @property
    def pins_sandbox_image(self) -> bool:
        return pins_sandbox_image(self._containerd)

    @property
    def always_spares_sandbox_image(self) -> bool:
        return True

    def required_action(self) -> Action | None:
        self.is_stale |= bool(self.named & self._unread_registries)
        self.is_stale |= bool(self._wanted_sandbox_image and self._has_unread_sandbox_image)
        has_new_flags = (
            self.options(self.plan.before).flags.words != self.options(self.plan.files).flags.words
        )
        return "restart" if has_new_flags else super().required_action()

    def pending_edits(self, action: Action = "restart") -> list[UnreadSettings]:
        registries = self._unread_registries - self.named
        settings = [f"the settings for {name}" for name in sorted(registries)]
        if self._has_unread_sandbox_image and not self._wanted_sandbox_image:
            settings.append("the pause image")
        return (
            [UnreadSettings(self.daemon.id, tuple(settings), frozenset(registries))]
            if settings
            else []
        )

    def reports_on(self, path: str, action: Action) -> bool:
        """The generated files show what the last start made of registries.yaml, and of the pause image."""
        files = self.plan.before
        if not self.generated(files).exists:
            return False
        options = self.options(files)
        is_only_pause_image = list(options.documents.get(path, ())) == [PAUSE_OPTION]
        return path == options.registries_path or is_only_pause_image

    @property
    def _has_unread_sandbox_image(self) -> bool:
        """A default registry may stand in front of the name that was read."""
        written, running = (
            self.sandbox_image(self.plan.before),
            self.generated(self.plan.before).sandbox_image,
        )
        return bool(
            self.daemon.process
            and written
            and running
            and not running.endswith(written.removeprefix("docker.io/"))
        )

    @cached_property
    def _unread_registries(self) -> set[str]:
        """Those that registries.yaml has come to route otherwise than the last start did."""
        files = self.plan.before
        generated = self.generated(files)
        if not (
            generated.exists
            and self.registries_file(files).path in self.files_newer_than_daemon("touched")
        ):
            return set()
        running = generated.read()
        candidates = {*self.configured(files), *map(names.canonical, running.registries())}
        return {
            each
            for each in candidates
            if _gist(each, self.route(files, each)) != _gist(each, running.route(each))
        }

    def health(self, files: Draft, action: Action) -> list[Json]:
        """`system-default-registry` can put itself in front of the pause image, which only the generated file shows."""
        checks, image = super().health(files, action), self._wanted_sandbox_image
        if image and files is self.plan.files and names.image(image).registry != names.DOCKER_HUB:
            argv = [
                "grep",
                "-qF",
                "-e",
                f'"{image}"',
                "-e",
                f"'{image}'",
                self.generated(files).config,
            ]
            message = f"{self.name} did not give containerd this pause image. See its `system-default-registry`."
            checks.append(
                {"type": "command", "argv": argv, "code": Code.PAUSE_IMAGE, "message": message}
            )
        return checks


class K3s(Rancher):
    name = "k3s"


class Rke2(Rancher):
    name = "rke2"


def _gist(name: str, route: Route) -> list[object]:
    """Without what containerd adds or k3s takes away by itself: the plain fallback, and the node's own mirror."""
    remote = [each for each in route if not names.is_loopback(each.host)]
    told = [
        each for each in remote if each.is_secured or not each.verify or each.url != own_url(name)
    ]
    return [(each.url, each.verify, each.ca, each.login) for each in told]
