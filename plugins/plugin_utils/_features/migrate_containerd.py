"""The request to move containerd's legacy registry tables to hosts.toml."""

from __future__ import annotations

from .._guards.other_registries import guard_named_registries, guard_other_registries
from .._planning.plan import Plan
from .._planning.requests import Change
from .containerd_config import containerds


class MigrateContainerd(Change):
    def edit(self, plan: Plan) -> None:
        for runtime in containerds(plan):
            runtime.migrate()

    def verify(self, plan: Plan) -> None:
        for runtime in containerds(plan):
            guard_other_registries(runtime)
            guard_named_registries(runtime)
