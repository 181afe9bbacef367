"""The change for a pause image: its name in the runtime's files, a login for it, and a copy."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.findings import NotApplicable, Refusal
from ..._core.names import Image, is_same_image
from ..._core.registry import Access, Registry
from ..._core.route import own_login
from ..._core.settings import Settings
from ..._guards.kubelet_logins import guard_new_login
from ..._guards.other_registries import guard_other_registries
from ..._guards.pause_image import LacksPauseImage
from ..._guards.running_images import guard_images
from ..._planning.plan import Plan
from ..._planning.requests import Change
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.selection import select
from ..kubelet_args.change import KubeletArgs
from ..registries.change import Registries
from ..registries.detection import detect_transport
from .copies import find_copy, pin_copy
from .first_look import first_questions
from .garbage_collection import collection_findings, kubelet_flag_change
from .name import PauseName
from .proof import prove_pull
from .wanted import WantedPauseImage


class _Edited(NamedTuple):
    runtime: Runtime
    image: Image  # with whatever the operator left out
    flag_change: KubeletArgs | None


class PauseImage(Change):
    def __init__(self, name: PauseName, access: Access, store_login: bool = True) -> None:
        self.wanted = WantedPauseImage(name, access, store_login)
        self.transport = access.transport  # as asked for, or as detected
        self._edited: list[_Edited] = []

    def questions(self, settings: Settings) -> list[Question]:
        return first_questions(self.wanted, settings)

    def edit(self, plan: Plan) -> None:
        runtimes = _runtimes_with_sandboxes(plan)
        self._edit_registry(plan, runtimes)
        self._edited = [self._edit_runtime(runtime) for runtime in runtimes]
        images = [str(edited.image) for edited in self._edited]
        plan.returned["pause_image"] = ", ".join(dict.fromkeys(images))

    def verify(self, plan: Plan) -> None:
        for runtime, image, flag_change in self._edited:
            guard_other_registries(runtime)
            guard_images(runtime)
            guard_new_login(runtime, Registry(image.registry, self.wanted.stored_access))
            if _has_not_read_its_files(runtime, image):
                runtime.is_stale = True
            self._require_pull_or_copy(runtime, image)
            for finding in collection_findings(runtime, str(image), flag_change):
                plan.add(finding)
            if flag_change:
                flag_change.verify(plan)

    def _edit_registry(self, plan: Plan, runtimes: list[Runtime]) -> None:
        """Give the image's registry the transport, CA and login that the node is to keep."""
        wanted = self.wanted
        if wanted.unstored_login and wanted.access.transport == "detect":
            # Detection refuses to lower security under a login, so it must see this one too.
            for runtime in runtimes:
                detect_transport(runtime, wanted.registry, str(wanted.name))
        if wanted.stored_access == Access():
            return

        runtime_names = tuple(runtime.name for runtime in runtimes)
        entry = replace(wanted.registry, access=wanted.stored_access, runtimes=runtime_names)
        registries = Registries([entry], pause_image=str(wanted.name))
        registries.edit(plan)
        self.transport = registries.transports[entry.name]

    def _edit_runtime(self, runtime: Runtime) -> _Edited:
        plan = runtime.plan
        name = self.wanted.name
        image = name.whole or name.completed(runtime.sandbox_image(plan.before))
        runtime.must_serve = True
        runtime.proves_pause_image = True
        runtime.set_sandbox_image(str(image))
        self._give_sandbox_the_login(runtime)

        flag_change = kubelet_flag_change(runtime, str(image))
        if flag_change:
            flag_change.edit(plan)
        return _Edited(runtime, image, flag_change)

    def _give_sandbox_the_login(self, runtime: Runtime) -> None:
        """Copy the registry's login, given now or before, to where a sandbox's pull looks."""
        files = runtime.plan.files
        registry = self.wanted.name.registry
        login = own_login(runtime.route(files, registry), registry)
        sandbox_login = own_login(runtime.sandbox_route(files, registry), registry)
        if not login or self.wanted.unstored_login:
            return
        if self.wanted.stored_access.login or not sandbox_login:
            runtime.store_sandbox_login(registry, login)

    def _require_pull_or_copy(self, runtime: Runtime, image: Image) -> None:
        plan = runtime.plan
        if self.wanted.unstored_login and not (plan.settings.prove and runtime.is_usable):
            message = (
                "A login that is not stored serves only to pre-pull, "
                "and nothing can be pulled in this run."
            )
            fix = "Start the runtime and leave proofs on, or let the login be stored."
            raise Refusal(Code.PAUSE_IMAGE, message, fix)

        can_pull = plan.settings.prove and prove_pull(runtime, self.wanted, image)
        copy = None if can_pull else find_copy(runtime, image)
        is_new = not is_same_image(runtime.sandbox_image(plan.before), str(image))
        if is_new and runtime.is_usable and not can_pull and not copy:
            plan.disruptions.append(LacksPauseImage(image))
        if copy:
            pin_copy(runtime, image, copy)


def _runtimes_with_sandboxes(plan: Plan) -> list[Runtime]:
    runtimes = []
    reasons = []
    for runtime in select(plan):
        reason = runtime.why_no_sandbox_image()
        if reason:
            reasons.append(reason)
        else:
            runtimes.append(runtime)
    if not runtimes:
        raise NotApplicable(Code.NO_KUBELET, reasons[0], "Leave it out of the play.")
    return runtimes


def _has_not_read_its_files(runtime: Runtime, image: Image) -> bool:
    """Return whether the files name this image already, while the daemon uses another."""
    if runtime.engine.has_shim:
        return False  # a shim plans its own restart
    if not runtime.daemon.is_ready or runtime.sandbox_image(runtime.plan.before) != str(image):
        return False
    running_image = runtime.running_sandbox_image()
    if running_image:
        return not is_same_image(running_image, str(image))

    # containerd 2 does not say which image it uses, but it pins that one.
    if not runtime.pins(str(image)) or not runtime.files_newer_than_daemon():
        return False
    copy = find_copy(runtime, image)
    return not copy or not copy["pinned"]
