"""The request to move containerd's legacy registry tables to hosts.toml."""

from __future__ import annotations

from .._guards.other_registries import guard_named_registries, guard_other_registries
from .._planning.plan import Plan, Request
from .containerd_config import containerds


class MigrateContainerd(Request):
    def edit(self, plan: Plan) -> None:
        for runtime in containerds(plan):
            runtime.migrate()

    def prove(self, plan: Plan) -> None:
        for runtime in containerds(plan):
            guard_other_registries(runtime)
            guard_named_registries(runtime)
