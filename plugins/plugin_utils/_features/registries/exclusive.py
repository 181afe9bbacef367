"""`exclusive`: the registries that a node has settings for, and that the list does not name."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.registry import Registry
from ..._core.route import describe_route
from ..._core.wording import some_of
from ..._guards.kubelet_logins import pull_route, registries_with_settings
from ..._runtimes.interface.runtime import Runtime


@dataclass(frozen=True)
class Exclusive:
    label: str  # of the list, as the operator spells it
    entries: Sequence[Registry]  # all of them, the unmanaged ones too

    def names_server_of(self, name: str) -> bool:
        return _server(name) in self._named_servers

    def unlisted(self, runtime: Runtime) -> list[Registry]:
        """Return an absent entry for each registry that is to go, as the node spells it."""
        files = runtime.plan.before
        on_node = registries_with_settings(runtime, files)
        kept = {*self._named_servers, *self._mirrors_left_as_they_are(runtime, on_node)}
        unlisted = [
            name
            for name in sorted(on_node)
            if _can_name_an_image(name)
            and _server(name) not in kept
            and not runtime.is_as_shipped(files, name)
        ]
        if unlisted and not any(_keeps_something(entry, runtime) for entry in self.entries):
            message = (
                f"{self.label} lists no registry for this node, "
                "so `exclusive` would take away all that it has."
            )
            fix = (
                "Give the node its list, or turn `exclusive` off for it. "
                "To take them all away, list each with `state: absent`."
            )
            raise Refusal(Code.BAD_INPUT, message, fix, some_of(unlisted))
        return [Registry(name, absent=True) for name in unlisted]

    @cached_property
    def _named_servers(self) -> set[str]:
        servers = set()
        for entry in self.entries:
            servers.update(_servers(entry.name, is_http=entry.access.transport == "http"))
            for mirror in entry.mirrors or ():
                servers.update(_servers(mirror.host, is_http=mirror.url.startswith("http://")))
        return servers

    def _mirrors_left_as_they_are(
        self, runtime: Runtime, on_node: Collection[str]
    ) -> Iterator[str]:
        """A mirror's host may have its CA and its login under its own name."""
        for entry in self.entries:
            if entry.mirrors is None and not entry.absent and entry.name in on_node:
                for endpoint in runtime.route(runtime.plan.before, entry.name):
                    yield _server(endpoint.host)

    def tell_of(self, runtime: Runtime, removed: Sequence[Registry]) -> None:
        """Add a finding for each registry that the plan takes away."""
        plan = runtime.plan
        left = registries_with_settings(runtime, plan.files)
        for name in (registry.name for registry in removed):
            before = pull_route(runtime, plan.before, name)
            if name in left and before == pull_route(runtime, plan.files, name):
                continue  # all that is left of it is a policy, or says nothing
            message = f"{self.label} does not list {_in_words(name)}, so its settings go."
            evidence = describe_route(name, before)
            plan.add(Finding(Code.UNLISTED, "note", message, evidence=evidence, entry=name))

            lost = [what for endpoint in before for what in endpoint.beyond_an_entry]
            if lost:
                message = f"With {_in_words(name)} go settings that no entry could bring back."
                fix = "To keep them, undo the change, and list it with `state: unmanaged`."
                plan.warn(Code.UNLISTED, message, fix, some_of(list(dict.fromkeys(lost))))


def _in_words(name: str) -> str:
    return 'the entry "*"' if name == names.EVERY_OTHER else name


def _keeps_something(entry: Registry, runtime: Runtime) -> bool:
    return not entry.absent and entry.is_for(runtime.name, runtime.engine.name)


def _can_name_an_image(name: str) -> bool:
    """No pull is routed by any other key, and it might not be safe in a path."""
    return name == names.EVERY_OTHER or names.valid_registry(name) == names.canonical(name.lower())


def _server(name: str) -> str:
    """Return what all the spellings of a registry share."""
    return names.canonical(name.lower().removesuffix(":443"))


def _servers(host: str, *, is_http: bool) -> list[str]:
    if not is_http:
        return [_server(host)]
    bare = host.removesuffix(":80")
    return [_server(bare), f"{bare}:80"]
