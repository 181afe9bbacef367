"""In-memory nodes that are the Nodes of the stand-in API server, under real ansible-playbook."""

import json

from tests.unit.cluster.stand_in_api import documented_rules, kube_node, running_pod
from tests.unit.rollout import support

# Docker must restart for this, which stops its containers.
STOPS_PODS = {"docker_daemon": {"log-driver": "local"}, "registries": None}


class Fleet:
    """The host `a` is the Node `k-a`. The account has only the documented roles."""

    def __init__(self, api, folder):
        self.api = api
        self.folder = folder
        self.hosts = {}
        api.rules = documented_rules("nodes", "changes", "drain")

    def add(self, host, *, pods=(), ready=True, control_plane=False, **behaviour):
        self.api.put(
            "nodes", kube_node(f"k-{host}", host, ready=ready, control_plane=control_plane)
        )
        self.api.put("pods", *(running_pod(name, f"k-{host}") for name in pods))
        self.hosts[host] = support.node(**{"containers": len(pods), **behaviour})

    def run(self, *arguments, playbook=support.PLAYBOOK, folder=None, **variables):
        folder = folder or self.folder
        folder.mkdir(exist_ok=True)
        variables.setdefault("kubeconfig", self.api.kubeconfig(folder / "kubeconfig"))
        return support.run(folder, playbook, self.hosts, *arguments, **variables)

    def drain(self, *arguments, **variables):
        return self.run(*arguments, **STOPS_PODS, drain=True, **variables)

    def has_done(self, event, host):
        lines = (self.folder / "events").read_text().splitlines()
        return {"event": event, "host": host} in map(json.loads, lines)

    def node(self, host):
        return self.api.get("nodes", f"k-{host}")

    @property
    def cordoned(self):
        nodes = self.api.objects["nodes"].values()
        return [node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")]

    @property
    def pods(self):
        return [name for _namespace, name in self.api.objects.get("pods", {})]

    @property
    def writes(self):
        return [each for each in self.api.requests if each[0] not in ("get", "list")]


def finding(run, host, code):
    [found] = [each for each in run.report["nodes"][host]["findings"] if each["code"] == code]
    return " ".join(found[key] for key in ("message", "evidence", "fix"))
