"""A running cluster, and ways to look at it that do not use the collection."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from shlex import join
from typing import Any, TypeVar

import yaml

from .. import network
from ..host import Result
from ..node import Node
from . import access, kubeadm
from .machines import CONTROL_PLANE
from .manifests import Manifest
from .relay import Relay

ADMIN_CONF = "/etc/kubernetes/admin.conf"
T = TypeVar("T")


def is_ready(thing: Manifest) -> bool:
    """Tell whether a Node or a Pod is ready."""
    conditions = thing["status"].get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


class Cluster:
    """It keeps no state, so any process can make one from the nodes that `form` was given."""

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.nodes = dict(nodes)
        self.control_plane = nodes[CONTROL_PLANE]
        self.workers = {name: node for name, node in nodes.items() if name != CONTROL_PLANE}

    def kubectl(
        self, *args: str, input: str = "", check: bool = True, timeout: float = 120
    ) -> Result:
        """Run kubectl as the administrator, on the control plane node."""
        command = join(["kubectl", f"--kubeconfig={ADMIN_CONF}", *args])
        return self.control_plane.run(command, stdin=input.encode(), check=check, timeout=timeout)

    def apply(self, manifests: str | Manifest | Sequence[Manifest], namespace: str = "") -> None:
        """Apply YAML text, one object or several."""
        if not isinstance(manifests, str):
            items = [manifests] if isinstance(manifests, dict) else list(manifests)
            manifests = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        # The server validates all the same. kubectl would first fetch megabytes of schemas.
        options = ["--server-side", "--force-conflicts", "--validate=false"]
        self.kubectl("apply", *options, f"--namespace={namespace}", "--filename=-", input=manifests)

    def get(self, *args: str) -> Any:
        """Return the named object, or a list of objects where `kubectl get` prints a list."""
        found = json.loads(self.kubectl("get", *args, "--output=json").stdout)
        return found["items"] if found["kind"] == "List" else found

    def name_of(self, node: Node | str) -> str:
        """Return the Kubernetes name of a node, which may be given by its inventory name."""
        if isinstance(node, str):
            node = self.nodes[node]
        settings = next(yaml.safe_load_all(node.read(kubeadm.CONFIG)))
        return str(settings["nodeRegistration"]["name"])

    def wait_until(self, condition: Callable[[], T | None], what: str, timeout: float = 120) -> T:
        """Return the first true value of `condition`. A timeout shows the pods and the events."""
        return network.wait_for(condition, what, timeout, self._evidence, pause=1)

    def wait_for_pods(self, namespace: str, app: str, count: int) -> list[Manifest]:
        """Wait until exactly so many pods with this `app` label are ready, and return them."""

        def ready() -> list[Manifest] | None:
            pods = self.get("pods", f"--namespace={namespace}", f"--selector=app={app}")
            pods = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
            pods = [pod for pod in pods if is_ready(pod)]
            return pods if len(pods) == count else None

        return self.wait_until(ready, f"{count} ready pods of {namespace}/{app}")

    def wait_until_ready(self) -> None:
        """Wait for every node, its kube-proxy, and CoreDNS."""

        def ready() -> bool:
            addons = self.get("pods", "--namespace=kube-system", "--selector=k8s-app")
            if sum(map(is_ready, addons)) != len(self.nodes) + 1:
                return False
            return sum(map(is_ready, self.get("nodes"))) == len(self.nodes)

        self.wait_until(ready, "the cluster to be ready", 300)

    @contextmanager
    def namespace(self, name: str) -> Iterator[str]:
        """Yield a new namespace. Its pods are gone when the block ends, and its name soon after."""
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
        self.kubectl("create", "namespace", name)
        try:
            self.apply(account, name)  # Or the first pod could come before it, and be refused.
            yield name
        finally:
            self.kubectl("delete", "namespace", name, "--wait=false")
            kinds = "deployments,replicasets,daemonsets,statefulsets,pods"
            self.kubectl("delete", kinds, "--all", "--force", f"--namespace={name}")

    def relay(self) -> Relay:
        """Return a context manager whose loopback port on the host leads to the API server."""
        return Relay(self.control_plane, kubeadm.PORT)

    def admin_kubeconfig(self, path: Path, relay: Relay) -> Path:
        admin = yaml.safe_load(self.control_plane.read(ADMIN_CONF))
        return self._write_kubeconfig(path, relay, admin["users"][0]["user"])

    def kubeconfig_for(
        self, rights: str | Sequence[Manifest], path: Path, relay: Relay, namespace: str = ""
    ) -> Path:
        """Write the kubeconfig of a ServiceAccount with these rights, and what every user has.

        `rights` is a list of RBAC rules, which hold in `namespace` or else everywhere, or YAML
        text. The text's own ServiceAccount is used, or else a new one that is bound to its roles.
        """
        account, manifests = access.grant(rights, namespace)
        self.apply(manifests)
        request = ["token", account.name, f"--namespace={account.namespace}", "--duration=24h"]
        token = self.kubectl("create", *request).stdout.strip()
        return self._write_kubeconfig(path, relay, {"token": token})

    def _write_kubeconfig(self, path: Path, relay: Relay, user: Mapping[str, str]) -> Path:
        ca = self.control_plane.read_bytes("/etc/kubernetes/pki/ca.crt")
        path.touch(mode=0o600)
        path.write_text(access.kubeconfig(relay.url, ca, user))
        return path

    def _evidence(self) -> str:
        listings = [
            self.kubectl("get", kinds, "--all-namespaces", "--output=wide", check=False)
            for kinds in ("nodes,pods", "events")
        ]
        return "\n".join(listing.stdout[-4000:] + listing.stderr for listing in listings)
