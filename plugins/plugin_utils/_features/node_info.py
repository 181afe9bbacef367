"""The request to describe what is in force."""

from __future__ import annotations

from ...module_utils._files import Json
from .._core.findings import NotApplicable, Refusal
from .._planning.plan import Plan
from .._planning.requests import Query
from .._runtimes.interface.runtime import Runtime
from .._runtimes.selection import every_runtime, select


class NodeInfo(Query):
    def answer(self, plan: Plan) -> None:
        try:
            in_use = select(plan)
        except NotApplicable:
            in_use = []
        except Refusal as refusal:
            in_use = []
            plan.add(refusal.finding)
        runtimes = every_runtime(plan)
        plan.returned["runtimes"] = [_describe(runtime, runtime in in_use) for runtime in runtimes]
        kubelet = next((runtime.kubelet for runtime in runtimes if runtime.kubelet), None)
        plan.returned["kubelet"] = kubelet and {
            "version": kubelet.daemon.version,
            "unit": kubelet.daemon.unit and kubelet.daemon.id,
            "running": bool(kubelet.daemon.process),
            "endpoint": kubelet.endpoint,
        }


def _describe(runtime: Runtime, is_in_use: bool) -> Json:
    daemon, files = runtime.daemon, runtime.plan.before
    described = {
        "name": runtime.name,
        "version": daemon.version,
        "in_use": is_in_use,
        "unit": daemon.unit and daemon.id,
        "running": bool(daemon.process),
        "serves_pulls": daemon.is_ready,
        "containers": daemon.containers,
    }
    try:
        return described | {
            "socket": runtime.socket,
            "config_files": runtime.config_files(files),
            "registries": runtime.describe_routes(files, runtime.configured(files)),
            "pause_image": runtime.sandbox_image(files),
            **runtime.describe(files),
        }
    except Refusal as refusal:
        runtime.plan.add(refusal.finding)
        return described
