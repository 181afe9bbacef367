"""The diagnosis of one runtime: its audit, then each pull that there is a reason to trace."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.names import EVERY_OTHER, valid_registry
from .._core.node_result import PodStart
from .._features.kubelet_args.audit import audit_kubelet
from .._features.pause_image.audit import audit_pause_image
from .._planning.kubelet import Kubelet
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from . import (
    behind_proxy,
    cgroup_driver,
    daemons,
    lost_pause_image,
    misplaced_images,
    pause_image_pull,
    pod_targets,
    provider_faults,
    proxy_pulls,
    pull_targets,
    registry_certificates,
    secret_faults,
    unread_pause_image,
    unread_settings,
)
from .audits import audit_of
from .check_runner import CheckRunner
from .endpoint_paths import is_unusual
from .pods import check_pods
from .proxy_plugins import plugin_faults
from .pull_findings import pull_findings
from .pull_targets import MOST_PULL_TARGETS, PullTarget
from .pull_trace import PullTrace
from .rehearsal import with_rehearsed_fix, with_rehearsed_setting_fix
from .stale_daemon import is_older_than_its_files, with_one_restart
from .tracing import trace_pull
from .unread_findings import serves_another, unread_findings
from .waking import with_safe_fix

NO_RUNTIME_IN_USE = PodStart(None, "No runtime is in use, so no pod was tried.")
_ALWAYS_TRACED = ("named", "inventory", "pod")
_UNREAD = "settings that nothing reads"


class RuntimeDiagnosis:
    def __init__(
        self, checks: CheckRunner, runtime: Runtime, pasted: str, explained: Collection[str]
    ) -> None:
        """`explained` has the ids of the daemons whose failure to start has been told."""
        self._explained = explained
        self._checks = checks
        self._pasted = pasted
        self._runtime = runtime
        self._plan = runtime.plan
        self._audit = audit_of(runtime)
        self._unread_settings: list[UnreadSetting] = []
        self._proxy_faults: list[proxy_pulls.ProxyFault] = []
        self.traces: list[PullTrace] = []
        self.told: list[tuple[PullTarget, Finding]] = []  # the findings of each pull
        self.pods_start = NO_RUNTIME_IN_USE

    def run(self, asked: Sequence[PullTarget], vague_error: Code | None) -> None:
        """`vague_error` is the code of a pasted error that names no registry."""
        checks = self._checks
        runtime = self._runtime
        if daemons.is_unused(runtime) and not any(target.is_asked for target in asked):
            message = f"{runtime.name} is installed but not in use, so it is left out."
            checks.add(Finding(Code.SERVICE_STOPPED, "note", message))
            return

        has_bad_files = self._check_files() or runtime.daemon.id in self._explained
        if not runtime.daemon.is_ready and not has_bad_files:
            checks.check(
                "the daemon's log", daemons.why_down, self._plan, runtime.daemon, runtime.name
            )
        elif runtime.daemon.is_ready and runtime.daemon.id not in self._explained:
            checks.check(
                "the daemon's log", daemons.why_unsteady, self._plan, runtime.daemon, runtime.name
            )
        self._check_unread_settings()

        findings = self._check_pulls(asked, vague_error)
        findings += checks.check("the pause image", audit_pause_image, runtime)
        is_known_to_be_stale = any(
            finding.code == Code.STALE_DAEMON and finding.severity != "note" for finding in findings
        )
        # A restart into bad files is no advice to give.
        restarts_for_proxy = any(fault.is_urgent for fault in self._proxy_faults)
        if not (is_known_to_be_stale or has_bad_files or restarts_for_proxy):
            checks.check("the running daemon", daemons.staleness, runtime)

        checks.check("certificates", registry_certificates.faults, runtime, self.traces)
        if runtime.kubelet:
            self._check_kubelet(runtime.kubelet)
        if not any(fault.is_urgent and fault.takes_away for fault in self._proxy_faults):
            checks.check("the network plugin's proxy", plugin_faults, runtime, self._pasted)
        self.pods_start = check_pods(checks, runtime, self._pasted)

    # Its files

    def _check_files(self) -> bool:
        """Return whether any of them has an error."""
        findings = []
        for file_check in self._audit.file_checks():
            findings += self._checks.check(file_check.subject, self._rehearsed, file_check.run)
        return any(finding.severity == "error" for finding in findings)

    def _rehearsed(self, find: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
        for finding in find():
            yield with_rehearsed_fix(self._plan, finding)

    def _check_unread_settings(self) -> None:
        checks = self._checks
        for setting in checks.gather(_UNREAD, self._own_unread_settings):
            corrected = checks.gather(_UNREAD, with_safe_fix, self._runtime, setting)
            self._unread_settings += corrected or [setting]
        self._unread_settings += checks.gather(
            _UNREAD, unread_settings.in_lookalike_files, self._runtime
        )
        self._unread_settings += checks.gather(
            "other runtimes' settings", unread_settings.of_other_runtimes, self._runtime
        )

    def _own_unread_settings(self) -> Iterator[UnreadSetting]:
        for setting in self._audit.unread_settings():
            yield with_rehearsed_setting_fix(self._plan, setting)

    # Its pulls

    def _check_pulls(self, asked: Sequence[PullTarget], vague_error: Code | None) -> list[Finding]:
        """Return the findings of all pulls but the pause image's."""
        checks = self._checks
        runtime = self._runtime
        pause_images = checks.gather("the pause image", pause_image_pull.images_of, [runtime])

        targets = []
        pause_targets = []
        logged = checks.gather("the journal", self._logged_targets)
        logged = pod_targets.still_worth_tracing(logged, asked, self._plan.settings)
        for target in [*asked, *logged]:
            is_of_pause_image = target.is_sandbox or target.image in pause_images
            is_of_pause_image &= target.source != "pod"  # a container may run that image too
            if is_of_pause_image:
                pause_targets.append(replace(target, keyring=None))
            if not (is_of_pause_image and pause_images):
                targets.append(replace(target, is_sandbox=False))
        targets += checks.gather("the node's registries", self._suspects, vague_error)
        targets += checks.gather("the node's registries", self._with_odd_routes)

        findings = []
        targets = self._within_limit(targets)
        checks.gather("the proxy", proxy_pulls.ask_ahead, runtime, targets)
        images = [*misplaced_images.images_of(targets), *pause_images]
        checks.gather("images in other stores", misplaced_images.look_for, runtime, images)
        checks.gather("the pause image", lost_pause_image.read_providers, runtime)
        for target in targets:
            found = checks.gather(f"the pull from {target.registry}", self._trace, target)
            findings += [(target, finding) for finding in found]
        self._proxy_faults = checks.gather(
            "the proxy", proxy_pulls.faults, runtime, self.traces, pause_targets
        )
        findings = proxy_pulls.in_place_of_symptoms(self._proxy_faults, findings)
        unread = self._unread_settings
        for fault in self._proxy_faults:
            hidden = checks.gather("the proxy", behind_proxy.hidden_faults, fault, unread)
            findings += [(fault.target, finding) for finding in hidden]
        self.told = findings
        told = checks.check("the pulls", with_one_restart, runtime, findings)
        checks.check(_UNREAD, unread_findings, runtime, unread, self.traces, told)
        # These are asked now, so that they share the second look.
        checks.gather("the pause image", unread_pause_image.traced, runtime, unread)
        checks.gather("the pause image", pause_image_pull.copy_of_flagged_image, runtime)
        if not any(fault.target.is_sandbox for fault in self._proxy_faults):
            checks.check("the pause image", pause_image_pull.faults, runtime, pause_targets, unread)
        return told

    def _logged_targets(self) -> list[PullTarget]:
        runtime = self._runtime
        snapshot = self._plan.snapshot
        if not runtime.kubelet or runtime.kubelet.daemon is runtime.daemon:
            return pull_targets.from_journal(snapshot, runtime.daemon.id)
        targets = pull_targets.from_journal(snapshot, runtime.kubelet.daemon.id)
        for target in pull_targets.from_journal(snapshot, runtime.daemon.id):
            # Only the kubelet's log shows that it was a pod that came without a login.
            is_refusal = target.reported == Code.UNAUTHORIZED and not target.is_sandbox
            targets.append(replace(target, reported=None) if is_refusal else target)
        return targets

    def _suspects(self, vague_error: Code | None) -> Iterator[PullTarget]:
        """Yield the registries whose settings may not be in force; for a vague error, all."""
        runtime = self._runtime
        suspects = [
            setting.registry
            for setting in self._unread_settings
            if not serves_another(runtime, setting)
        ]

        pending_edits = runtime.pending_edits() if runtime.daemon.is_ready else []
        is_behind = is_older_than_its_files(runtime)
        if vague_error or pending_edits or is_behind:
            configured = sorted(runtime.configured(self._plan.before))
            edited: set[str] = set()
            for edit in pending_edits:
                edited.update(edit.registries)
            suspects += [name for name in configured if name in edited]
            suspects += [name for name in configured if name not in edited]
            if vague_error:
                suspects += self._mirror_hosts(configured)

        for suspect in suspects:
            name = valid_registry(suspect)
            if name:
                yield PullTarget(name, source="suspect", reported=vague_error)
        if any(each.registry == EVERY_OTHER and each.source for each in self._unread_settings):
            yield PullTarget(EVERY_OTHER, source="suspect")

    def _with_odd_routes(self) -> Iterator[PullTarget]:
        files = self._plan.before
        for name in sorted(self._runtime.configured(files)):
            if name == EVERY_OTHER or valid_registry(name) == name:
                route = self._audit.route_as_taken(name, None, self._runtime.route(files, name))
                if any(is_unusual(each.url) or each.missing_files for each in route):
                    yield PullTarget(name, source="suspect")

    def _mirror_hosts(self, configured: list[str]) -> Iterator[str]:
        """A registry that is set up only as another's mirror fails when an image names it."""
        for name in configured[:MOST_PULL_TARGETS]:
            for endpoint in self._runtime.route(self._plan.before, name):
                if not endpoint.serves(name):
                    yield endpoint.host

    def _within_limit(self, targets: list[PullTarget]) -> list[PullTarget]:
        """Return all that were named, and only so many of the others."""
        targets = pull_targets.distinct(targets)
        named = [target for target in targets if target.source in _ALWAYS_TRACED]
        others = [target for target in targets if target.source not in _ALWAYS_TRACED]

        left_out = [
            target.subject for target in others[MOST_PULL_TARGETS:] if target.source != "suspect"
        ]
        if left_out:
            message = (
                f"Only {MOST_PULL_TARGETS} failed pulls were tested. "
                "Name another with nodemend_image."
            )
            evidence = ", ".join(left_out[:MOST_PULL_TARGETS])
            self._checks.add(Finding(Code.NOT_CHECKED, "note", message, evidence=evidence))
        return named + others[:MOST_PULL_TARGETS]

    def _trace(self, target: PullTarget) -> Iterator[Finding]:
        trace = trace_pull(self._runtime, target, self._unread_settings)
        self.traces.append(trace)
        findings = list(pull_findings(trace, self._unread_settings))
        findings = list(misplaced_images.explained(trace, findings))
        findings = list(provider_faults.explained(trace, findings))
        yield from secret_faults.explained(trace, findings, self._unread_settings)

    # Its kubelet

    def _check_kubelet(self, kubelet: Kubelet) -> None:
        checks = self._checks
        checks.check("the kubelet", self._audit.version_faults, kubelet)
        checks.check("the kubelet", audit_kubelet, self._plan, kubelet)
        checks.check("the cgroup driver", cgroup_driver.faults, self._runtime, kubelet)

        if kubelet.daemon is self._runtime.daemon or kubelet.daemon.id in self._explained:
            return
        # A kubelet exits by itself while its runtime is down.
        is_explained = checks.has(Code.KUBELET_FLAG) or checks.has_error(Code.CGROUP_DRIVER)
        if self._runtime.daemon.is_ready and not is_explained:
            checks.check("the kubelet's log", daemons.why_kubelet_fails, self._plan, kubelet)
