"""The request to move containerd's legacy registry tables to hosts.toml."""

from __future__ import annotations

from .._plan import Plan, Request
from .bystanders import guard_named_registries, guard_other_registries
from .containerd_config import containerds


class MigrateContainerd(Request):
    def edit(self, plan: Plan) -> None:
        for runtime in containerds(plan):
            runtime.migrate()

    def prove(self, plan: Plan) -> None:
        for runtime in containerds(plan):
            guard_other_registries(runtime)
            guard_named_registries(runtime)
