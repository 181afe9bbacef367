"""Objects that tests often need. A workload's pods have its name as their `app` label."""

from __future__ import annotations

import base64
import json
from typing import Any

from .. import registry

Manifest = dict[str, Any]

# Pod settings, as in `deployment("web", image, **ON_EVERY_NODE)`.
ON_EVERY_NODE: Manifest = {
    "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}]
}


def deployment(name: str, image: str, replicas: int = 1, **pod: Any) -> Manifest:
    """Return a Deployment that spreads evenly over the nodes. `pod` adds to the pod's spec."""
    spread = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "DoNotSchedule",
        "nodeTaintsPolicy": "Honor",
        "labelSelector": _selector(name),
    }
    manifest = _workload("Deployment", name, image, {"topologySpreadConstraints": [spread], **pod})
    manifest["spec"]["replicas"] = replicas
    return manifest


def daemon_set(name: str, image: str, **pod: Any) -> Manifest:
    return _workload("DaemonSet", name, image, pod)


def disruption_budget(app: str, min_available: int) -> Manifest:
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": app},
        "spec": {"minAvailable": min_available, "selector": _selector(app)},
    }


def pull_secret(name: str, host: str, user: str = "alice", password: str | None = None) -> Manifest:
    """Return a pull secret. The default password is the right one."""
    login = f"{user}:{registry.USERS[user] if password is None else password}"
    config = {"auths": {host: {"auth": base64.b64encode(login.encode()).decode()}}}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name},
        "type": "kubernetes.io/dockerconfigjson",
        "data": {".dockerconfigjson": base64.b64encode(json.dumps(config).encode()).decode()},
    }


def _selector(app: str) -> Manifest:
    return {"matchLabels": {"app": app}}


def _workload(kind: str, name: str, image: str, pod: Manifest) -> Manifest:
    containers = [{"name": name, "image": image}]
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": containers, "terminationGracePeriodSeconds": 1, **pod},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"selector": _selector(name), "template": template},
    }
