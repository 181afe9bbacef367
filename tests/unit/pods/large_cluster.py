"""A stand-in whose Nodes, pods and events are made page by page, in the size of real ones."""

from tests.unit.cluster.stand_in_api import StandInApi, is_selected, kube_node
from tests.unit.pods.support import event, pod

_IMAGES = 3
_NAMESPACES = 50


def _managed_fields(count):
    fields = {f"f:field{n}": {".": {}, "f:name": {}, "f:value": {}} for n in range(count)}
    return [{"manager": name, "fieldsV1": fields} for name in ("controller", "kubelet")]


_OF_A_POD = _managed_fields(40)
_OF_A_NODE = _managed_fields(35)
_OF_AN_EVENT = _managed_fields(3)
_ENVIRONMENT = [{"name": f"SETTING_{n}", "value": f"value-of-setting-{n}"} for n in range(30)]
_CONDITIONS = [
    {"type": name, "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    for name in ("Initialized", "Ready", "ContainersReady", "PodScheduled")
]
_HELD_IMAGES = [
    {"names": [f"r.test/team/app{n}@sha256:{n:064}", f"r.test/team/app{n}:1"], "sizeBytes": n}
    for n in range(50)
]


class LargeCluster(StandInApi):
    """`reason` is why every pod waits, or None if all run."""

    def __init__(self, nodes, pods, reason):
        super().__init__()
        self._reason = reason
        self._nodes = nodes
        self._lists = {
            "nodes": (nodes, self._node),
            "pods": (pods, self._pod),
            "events": (pods if reason else 0, self._event),
        }

    def _page(self, resource, namespace, query):
        count, make = self._lists[resource]
        start = int(query.get("continue", 0))
        end = min(start + int(query["limit"]), count)
        items = [item for item in map(make, range(start, end)) if is_selected(item, query)]
        return {"metadata": {"continue": str(end) if end < count else ""}, "items": items}

    def _node(self, number):
        node = kube_node(f"node-{number}.eu-west-1.compute.internal", f"host{number}")
        node["metadata"]["managedFields"] = _OF_A_NODE
        node["status"]["images"] = _HELD_IMAGES
        return node

    def _pod(self, number):
        image = _image(number)
        made = pod(
            _name(number),
            f"node-{number % self._nodes}.eu-west-1.compute.internal",
            self._reason,
            image,
            ["regcred"],
            namespace=f"team-{number // self._nodes % _NAMESPACES}",
            message=f'Back-off pulling image "{image}": {_failure(number)}',
        )
        made["metadata"]["managedFields"] = _OF_A_POD
        made["spec"]["containers"][0]["env"] = _ENVIRONMENT
        made["status"]["conditions"] = _CONDITIONS
        return made

    def _event(self, number):
        if self._reason == "ContainerCreating":
            words = f'failed to setup network for sandbox "{number:064}": no IP addresses available'
            made = event(_name(number), "FailedCreatePodSandBox", words)
        else:
            words = f'Failed to pull image "{_image(number)}": {_failure(number)}'
            made = event(_name(number), "Failed", words)
        made["metadata"]["managedFields"] = _OF_AN_EVENT
        return made


def _name(number):
    return f"checkout-service-7d9f8b6c5d-{number:06}"


def _image(number):
    return f"registry.test:5000/team/app{number % _IMAGES}:1.24.0"


def _failure(number):
    """Each differs, by its port."""
    image = _image(number)
    return (
        f'failed to pull and unpack image "{image}": failed to resolve reference "{image}": '
        'failed to do request: Head "https://registry.test:5000/v2/team/app/manifests/1.24.0": '
        f"read tcp 10.0.0.1:{number}->10.0.0.2:5000: read: connection reset by peer"
    )
