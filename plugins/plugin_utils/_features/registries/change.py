"""The change for a list of registries, on whichever runtime the node has."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.findings import NotApplicable
from ..._core.registry import Registry
from ..._core.settings import Settings
from ..._guards.routes import blaming_unreadable_settings
from ..._planning.plan import Plan
from ..._planning.requests import Change, Request
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.selection import select
from .detection import detect_transport
from .editing import edit_registries
from .exclusive import Exclusive
from .first_look import first_questions
from .lending import require_use_for_secret
from .one_look import for_each_registry
from .pinning import with_pinned_ca
from .proofs import prove_registries
from .side_effects import check_side_effects

AnyRequest = TypeVar("AnyRequest", bound=Request)


class Registries(Change):
    def __init__(
        self,
        registries: Sequence[Registry],
        runtime: str | None = None,
        pause_image: str | None = None,
        exclusive: Exclusive | None = None,
    ) -> None:
        """`pause_image` is set if the registries are named only for its sake."""
        absent = [registry for registry in registries if registry.absent]
        present = [registry for registry in registries if not registry.absent]
        self.registries = absent + present  # the order in which a runtime takes them
        self.transports: dict[str, str | None] = {}  # by name, as asked for or as detected
        self.exclusive = exclusive
        self._runtime_name = runtime
        self._pause_image = pause_image
        self._edited: list[tuple[Runtime, list[Registry]]] = []
        self._unlisted: dict[str, list[Registry]] = {}  # by the id of the runtime's daemon

    def questions(self, settings: Settings) -> list[Question]:
        return first_questions(self.registries, settings)

    def edit(self, plan: Plan) -> None:
        self._edited = []
        for runtime in select(plan, self._runtime_name):
            unlisted = self.exclusive.unlisted(runtime) if self.exclusive else []
            self._unlisted[runtime.daemon.id] = unlisted
            plan.work.record["registries"] += [registry.name for registry in unlisted]
            wanted = unlisted + [each for each in self.registries if _is_for(each, runtime)]
            if not wanted:
                continue
            completed = for_each_registry(self._complete, runtime, wanted)
            edit_registries(runtime, completed)
            self._edited.append((runtime, completed))

        if not (self._edited or self.registries):
            message = "The inventory has no registry to set on this node, and none is to go."
            raise NotApplicable(Code.NO_WANTED_STATE, message, "Check its list of registries.")
        if not self._edited:
            message = "No entry is for this node's runtime."
            raise NotApplicable(Code.NO_RUNTIME, message, "Check the `runtimes` lists.")
        plan.work.record["registries"] += [registry.name for registry in self.registries]

    def present_for(self, runtime: Runtime) -> list[Registry]:
        present = [registry for registry in self.registries if not registry.absent]
        return [registry for registry in present if _is_for(registry, runtime)]

    def verify(self, plan: Plan) -> None:
        for runtime, registries in self._edited:
            check_side_effects(runtime, registries)
            if self.exclusive:
                self.exclusive.tell_of(runtime, self._unlisted[runtime.daemon.id])
            if plan.settings.prove and not self._pause_image:
                require_use_for_secret(plan, self.registries)
            if plan.settings.prove:
                prove_registries(runtime, registries)

    def _complete(self, runtime: Runtime, registry: Registry) -> Registry:
        """Return the entry with what only the node or the registry can tell."""
        registry = with_pinned_ca(runtime, registry)
        if _reuses(registry):
            from .reuse import with_reused  # most runs never need it

            registry = with_reused(runtime, registry)
        if _has_unfilled_secret(registry):
            from .unfilled import with_kept_secrets

            registry = with_kept_secrets(runtime, registry)
        self.transports[registry.name] = registry.access.transport
        if registry.access.transport != "detect":
            return registry

        with blaming_unreadable_settings(runtime, registry.name):
            detected = detect_transport(runtime, registry, self._pause_image)
        self.transports[registry.name] = detected.transport
        transport_to_set = None if detected.is_in_place else detected.transport
        return replace(registry, access=replace(registry.access, transport=transport_to_set))


def without_exclusive(change: AnyRequest) -> AnyRequest:
    """Return a request that does the same, but leaves alone the registries that are not listed."""
    if not isinstance(change, Registries):
        return change
    lenient = copy.copy(change)
    lenient.exclusive = None
    return lenient


def _reuses(registry: Registry) -> bool:
    return any(access.reuse for _host, access in registry.contacts)


def _has_unfilled_secret(registry: Registry) -> bool:
    accesses = [access for _host, access in registry.contacts]
    return any(access.unfilled_password or access.unfilled_key for access in accesses)


def _is_for(registry: Registry, runtime: Runtime) -> bool:
    return registry.is_for(runtime.name, runtime.engine.name)
