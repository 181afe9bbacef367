"""The request for a pause image: its name where the runtime reads it, a login that the runtime finds, and a copy."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._files import Json
from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.findings import NotApplicable, Refusal
from ..._core.names import Image, is_same_image
from ..._core.registry import Access, Login, Registry
from ..._core.route import Endpoint, Route, own_login, own_url, probe_specs
from ..._core.settings import Settings
from ..._guards.kubelet_logins import guard_new_login, sent_login
from ..._guards.other_registries import guard_other_registries
from ..._guards.outages import outage, warn_of_outage
from ..._guards.pause_image import LacksPauseImage
from ..._guards.probes import OUTAGES, check_route, probe_finding
from ..._guards.running_images import guard_images
from ..._guards.runtime_proofs import prove_by_pull
from ..._planning.plan import Plan
from ..._planning.requests import Change
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.selection import select
from ..._runtimes.shared.logins import completed
from ..kubelet_args import KubeletArgs
from ..registries import detection
from ..registries.change import Registries
from .garbage_collection import flag_request, guard_findings, pin_copy
from .name import PauseName
from .probes import anonymous_failure, follow_ups

_OPTIONS = (
    "Give the node a login with nodemend_username and nodemend_password (`-e @login.yml`); or add "
    "`-e nodemend_store_login=false` to pre-pull with that login and not store it; or make the image public."
)
_PRE_PULL = "Upgrade it, or pre-pull with `-e nodemend_store_login=false` (`store_login`)."


class PauseImage(Change):
    def __init__(self, name: PauseName, access: Access, store_login: bool = True) -> None:
        self.name = name
        self.stored = access if store_login else replace(access, login=None)
        self.transport = access.transport  # as asked for, or as detected
        self._access = access
        self._unstored_login = None if store_login else access.login
        self._planned: list[tuple[Runtime, Image, KubeletArgs | None]] = []

    def questions(self, settings: Settings) -> list[Question]:
        image, registry = self.name.whole, self.name.registry
        if image is None or not settings.activate:
            return []
        asked = Registries([Registry(registry, self._access, image=image)]).questions(settings)
        probes = [each for each in asked if each["type"] == "probe"]
        if probes and self._access == Access():
            probes[0]["then"] = follow_ups(image)
        return [
            _image_question(image),
            *probes,
            *(each for each in asked if each["type"] == "addresses"),
        ]

    def edit(self, plan: Plan) -> None:
        selected = select(plan)
        runtimes = [runtime for runtime in selected if not runtime.why_no_sandbox_image()]
        if not runtimes:
            message = selected[0].why_no_sandbox_image() or ""
            raise NotApplicable(Code.NO_KUBELET, message, "Leave it out of the play.")
        if self._unstored_login and self._access.transport == "detect":
            for runtime in (
                runtimes
            ):  # it refuses to lower security under a login, which `stored` would hide from it
                detection.detect(
                    runtime,
                    Registry(self.name.registry, self._access, image=self.name.whole),
                    str(self.name),
                )
        if self.stored != Access():
            kinds = tuple(runtime.name for runtime in runtimes)
            entry = Registry(self.name.registry, self.stored, image=self.name.whole, runtimes=kinds)
            registries = Registries([entry], pause_image=str(self.name))
            registries.edit(plan)
            self.transport = registries.transports[self.name.registry]
        self._planned = [self._edit(runtime) for runtime in runtimes]
        plan.returned["pause_image"] = ", ".join(
            dict.fromkeys(str(image) for _runtime, image, _flag in self._planned)
        )

    def _edit(self, runtime: Runtime) -> tuple[Runtime, Image, KubeletArgs | None]:
        plan, registry = runtime.plan, self.name.registry
        image = self.name.completed(None if self.name.whole else runtime.sandbox_image(plan.before))
        runtime.must_serve = True
        runtime.proves_pause_image = True
        runtime.set_sandbox_image(str(image))
        # The node's login for this registry, given now or before, may be where the sandbox's pull does not look.
        login = own_login(runtime.route(plan.files, registry), registry)
        found = own_login(runtime.sandbox_route(plan.files, registry), registry)
        if login and not self._unstored_login and (self.stored.login or not found):
            runtime.store_sandbox_login(registry, login)
        flag = flag_request(runtime, str(image))
        if flag:
            flag.edit(plan)
        return runtime, image, flag

    def verify(self, plan: Plan) -> None:
        for runtime, image, flag in self._planned:
            guard_other_registries(runtime)
            guard_images(runtime)
            guard_new_login(runtime, Registry(image.registry, self.stored))
            runtime.is_stale |= _is_stale(runtime, image)
            if self._unstored_login and not (plan.settings.prove and runtime.is_usable):
                message = "A login that is not stored serves only to pre-pull, and nothing can be pulled in this run."
                raise Refusal(
                    Code.PAUSE_IMAGE,
                    message,
                    "Start the runtime and leave proofs on, or let the login be stored.",
                )
            can_pull = plan.settings.prove and self._prove(runtime, image)
            copy = None if can_pull else _copy_of(runtime, image)
            is_new = not is_same_image(runtime.sandbox_image(plan.before), str(image))
            if is_new and runtime.is_usable and not (can_pull or copy):
                plan.disruptions.append(LacksPauseImage(image))
            if copy:
                pin_copy(runtime, image, copy)
            for finding in guard_findings(runtime, str(image), flag):
                plan.add(finding)
            if flag:
                flag.verify(plan)

    def _prove(self, runtime: Runtime, image: Image) -> bool:
        """Whether it can be pulled. A copy proves nothing, so the registry is asked with what the node will store."""
        plan, registry = runtime.plan, image.registry
        route = runtime.sandbox_route(plan.files, registry)
        sent = (
            None if runtime.engine.uses_sandbox_login_for_any_pull else own_login(route, registry)
        )
        if lent := self._lent_login(runtime, route):
            sent = lent
            route = tuple(
                replace(each, login=sent) if each.serves(registry) else each for each in route
            )
            keeper = "is not stored" if self._unstored_login else "is the kubelet's alone"
            message = f"The login {keeper}, so the node cannot pull the pause image again if it loses its copy."
            plan.warn(
                Code.PAUSE_IMAGE,
                message,
                "Run this again whenever that happens, or let the runtime store the login.",
            )
        if (
            _seems_down(runtime, image, route)
            and _is_left_as_it_is(runtime, image)
            and _copy_of(runtime, image)
        ):
            error = outage(runtime, registry, route, image)
            if error:
                warn_of_outage(plan, error)
                return False
        if not self._check_route(runtime, image, route):
            plan.work.proof_levels.append("none")
            return False
        if any(each.login and (each.is_http or not each.verify) for each in route):
            plan.warn(
                Code.WEAK_LOGIN,
                f"The login for {registry} travels where others on the network can read or take it.",
            )
        if runtime.is_usable:
            should_pin = runtime.engine.pins_on_request and runtime.pins(str(image))
            prove_by_pull(runtime, image, route, sent, is_pause_image=True, pins=should_pin)
        return True

    def _lent_login(self, runtime: Runtime, route: Route) -> Login | None:
        """A login to pre-pull with, which the runtime will not have when it pulls the pause image by itself."""
        registry = self.name.registry
        found = own_login(route, registry)
        if self._unstored_login:
            return completed(self._unstored_login, found, registry)
        if found or not runtime.engine.keeps_logins:
            return None
        return sent_login(runtime, runtime.plan.files, registry)

    def _check_route(self, runtime: Runtime, image: Image, route: Route) -> bool:
        """False for an image that cannot be pulled, but may be used since the node has it and was given no way in."""
        plan, registry = runtime.plan, image.registry
        has_login = any(each.login or each.headers for each in route)
        can_only_refuse = not self.stored.login and _is_seen_to_lack(runtime, image)
        if not has_login and (
            failure := anonymous_failure(runtime, image, route, may_wait=can_only_refuse)
        ):
            finding = probe_finding(registry, failure)
            if finding.code == Code.UNAUTHORIZED and self.stored.login:
                message = f"{runtime.name} {runtime.daemon.version} does not use a stored login for the pause image."
                raise Refusal(Code.UNSUPPORTED, message, _PRE_PULL)
            if finding.code == Code.UNAUTHORIZED:
                message = f"{image} is private, and the node has no login for it: imagePullSecrets never apply to it."
                finding = replace(finding, message=message, fix=_OPTIONS)
            if self._access != Access() or not _copy_of(runtime, image):
                raise Refusal.of(finding)
            message = (
                f"The node has the pause image, but could not pull it again. {finding.message}"
            )
            plan.warn(Code.PAUSE_IMAGE, message, finding.fix, finding.evidence)
            return False
        new_logins = {each.host for each in route if self._access.login and each.serves(registry)}
        check_route(runtime, registry, route, image, new_logins)
        return True


def _image_question(image: Image) -> Json:
    return {"type": "image", "image": str(image)}


def _copy_of(runtime: Runtime, image: Image) -> Json | None:
    if not runtime.daemon.is_ready:
        return None
    copy: Json | None = runtime.plan.snapshot.ask(_image_question(image)).get(runtime.daemon.id)
    return copy


def _is_seen_to_lack(runtime: Runtime, image: Image) -> bool:
    snapshot = runtime.plan.snapshot
    question = _image_question(image)
    return snapshot.has_answer(question) and not snapshot.ask(question).get(runtime.daemon.id)


def _is_left_as_it_is(runtime: Runtime, image: Image) -> bool:
    """The run is about something else too, and changes nothing about the pause image."""
    plan, registry = runtime.plan, image.registry
    has_other_business = plan.files.changes() or set(plan.work.record["registries"]) - {registry}
    return bool(
        has_other_business
        and is_same_image(runtime.sandbox_image(plan.before), str(image))
        and runtime.sandbox_route(plan.before, registry)
        == runtime.sandbox_route(plan.files, registry)
    )


def _seems_down(runtime: Runtime, image: Image, route: Route) -> bool:
    """By the probes that are in hand, so that a usual run needs no second look."""
    name = image.registry
    specs = [
        *probe_specs((*route, Endpoint(own_url(name))), name, image),
        *follow_ups(image).values(),
    ]
    results = [runtime.plan.snapshot.probed(spec, runtime.network_environment) for spec in specs]
    return any(result and result["code"] in OUTAGES for result in results)


def _is_stale(runtime: Runtime, image: Image) -> bool:
    """The files name this image already, but the daemon has not read them. A shim's restart is planned by the shim."""
    if runtime.engine.has_shim or not runtime.daemon.is_ready:
        return False
    if runtime.sandbox_image(runtime.plan.before) != str(image):
        return False
    if running := runtime.running_sandbox_image():
        return not is_same_image(running, str(image))
    # containerd 2 does not say which image it uses, but it pins that one.
    if not (runtime.pins(str(image)) and runtime.files_newer_than_daemon()):
        return False
    copy = _copy_of(runtime, image)
    return not (copy and copy["pinned"])
