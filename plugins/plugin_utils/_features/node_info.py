"""The query that describes what is in force on a node."""

from __future__ import annotations

from .._core.findings import NotApplicable, Refusal
from .._planning.daemon import Daemon
from .._planning.plan import Plan
from .._planning.requests import Query
from .._runtimes.interface.runtime import Runtime
from .._runtimes.selection import every_runtime, select
from .registry_entries import registry_entries


class NodeInfo(Query):
    def answer(self, plan: Plan) -> None:
        in_use = _runtimes_in_use(plan)
        runtimes = every_runtime(plan)
        plan.returned["runtimes"] = [
            _describe_runtime(runtime, is_in_use=runtime in in_use) for runtime in runtimes
        ]
        plan.returned["kubelet"] = _describe_kubelet(runtimes)


def _runtimes_in_use(plan: Plan) -> list[Runtime]:
    try:
        return select(plan)
    except NotApplicable:
        return []
    except Refusal as refusal:
        plan.add(refusal.finding)
        return []


def _describe_runtime(runtime: Runtime, *, is_in_use: bool) -> dict[str, object]:
    daemon = runtime.daemon
    description: dict[str, object] = {
        "name": runtime.name,
        "version": daemon.version,
        "in_use": is_in_use,
        "unit": _unit_name(daemon),
        "running": bool(daemon.process),
        "serves_pulls": daemon.is_ready,
        "containers": daemon.containers,
    }
    try:
        description.update(_describe_settings(runtime))
    except Refusal as refusal:
        runtime.plan.add(refusal.finding)
    return description


def _describe_settings(runtime: Runtime) -> dict[str, object]:
    files = runtime.plan.before
    configured = runtime.configured(files)
    return {
        "socket": runtime.socket,
        "config_files": runtime.config_files(files),
        "registries": runtime.describe_routes(files, configured),
        "registry_entries": registry_entries(runtime, configured),
        "pause_image": runtime.sandbox_image(files),
        **runtime.describe(files),
    }


def _describe_kubelet(runtimes: list[Runtime]) -> dict[str, object] | None:
    for runtime in runtimes:
        kubelet = runtime.kubelet
        if kubelet:
            return {
                "version": kubelet.daemon.version,
                "unit": _unit_name(kubelet.daemon),
                "running": bool(kubelet.daemon.process),
                "endpoint": kubelet.endpoint,
            }
    return None


def _unit_name(daemon: Daemon) -> str | None:
    return daemon.id if daemon.unit else None
