"""The cluster's own ranges and names, which no proxy can reach."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from ....module_utils._protocol.questions import CommandQuestion
from ..._core import names
from ..._core.findings import Refusal
from ..._core.proxy_settings import is_covered
from ..._planning.plan import Plan
from ..._runtimes.interface.cluster_network import find_in_file
from ..pod_network.state import NetworkState, PodNetworkOptions

_USUAL_KUBECONFIGS = ("/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/kubeconfig")
_SERVER = r"https?://[^\s\"',]+"
# Not a floating or temporary address, and none on an interface that comes and goes with pods.
_LASTING_ADDRESS = re.compile(
    r"^\d+: (?!lo |docker|br-|cni|cali|cilium|flannel|kube-|tunl|vxlan|veth|virbr|nodelocal)\S+\s+"
    r"inet6? ([^/ ]+)/(?!32 |128 )\d+ (?!.*(?:secondary|temporary)).*scope global",
    re.MULTILINE,
)
_HOST = re.compile(r"[a-z0-9.:-]{1,253}")


def servers_question(kubeconfigs: Iterable[str] = _USUAL_KUBECONFIGS) -> CommandQuestion:
    """A kubelet's kubeconfig may hold its key, so only this one line leaves the node."""
    return {"type": "command", "argv": ["grep", "-shE", '^[ "]*server"?: ', *kubeconfigs]}


def host_of(url: str) -> str:
    """Return a URL's host as an entry of NO_PROXY."""
    return names.split_port(names.host_of(url))[0].strip("[]").lower()


class Cluster:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._state = NetworkState(plan, PodNetworkOptions())

    @property
    def runs_kubernetes(self) -> bool:
        return self._state.runs_kubernetes

    @property
    def service_ranges(self) -> list[str]:
        return [str(network) for network in self._state.service_networks]

    @property
    def service_address(self) -> str | None:
        return self._state.host.service_address("default/kubernetes:https")

    def is_service_address(self, host: str) -> bool:
        return host == self.service_address or is_covered(host, self.service_ranges)

    @cached_property
    def entries(self) -> list[str]:
        ranges = [*map(str, self._state.pod_networks), *self.service_ranges]
        hosts = ["localhost", "127.0.0.1", *self.own_hosts()]
        if not self.runs_kubernetes:
            return list(dict.fromkeys(hosts))
        hosts += [".svc", f".{self._domain()}", *self._api_hosts()]
        hosts = [host for host in hosts if _HOST.fullmatch(host) and not is_covered(host, ranges)]
        return list(dict.fromkeys([*hosts, *ranges]))

    def own_hosts(self) -> list[str]:
        if not self._plan.settings.activate:
            return []  # an image is being built, whose nodes will have other addresses
        host = self._state.host
        addresses = _LASTING_ADDRESS.findall(host.printed.get("addresses", ""))
        return [self._plan.snapshot.hostname.lower(), *(addresses or host.node_addresses)]

    def _domain(self) -> str:
        kubelet = self._state.kubelet
        domain = kubelet.setting("cluster-domain", "clusterDomain") if kubelet else None
        return str(domain or "cluster.local").strip(".").lower()

    def _api_hosts(self) -> Iterator[str]:
        urls = [*self._kubelet_servers(), *self.plugin_servers]
        yield from (host_of(url) for url in urls)
        yield from self._state.host.control_plane
        if self.service_address:
            yield self.service_address

    def _kubelet_servers(self) -> list[str]:
        plan = self._plan
        question = servers_question()
        path = self._state.kubelet_flags.get("kubeconfig") or ""
        if path.startswith("/") and path not in _USUAL_KUBECONFIGS:
            of_flag = servers_question([path])
            # A rehearsal for a diagnosis has proofs off, and is not worth another look.
            if plan.settings.prove or not plan.settings.check_mode:
                question = of_flag
        return re.findall(_SERVER, plan.snapshot.ask(question)["stdout"])

    @cached_property
    def plugin_servers(self) -> dict[str, str]:
        """Return the API server's URLs that the network plugin calls, with the file of each."""
        files = self._plan.before
        config = self._state.cni.path
        if not config:
            return {}
        servers = dict.fromkeys(
            find_in_file(files, config, rf'"k8s_api_root"\s*:\s*"({_SERVER})'), config
        )
        for path in find_in_file(files, config, r'(?i)"kubeconfig"\s*:\s*"(/[^"\\]+)"'):
            with suppress(Refusal):
                urls = find_in_file(files, path, rf"server\"?:\s*[\"']?({_SERVER})")
                servers.update(dict.fromkeys(urls, path))
        return {_without_brackets(url): path for url, path in servers.items()}


def _without_brackets(url: str) -> str:
    """Plugins write an IPv4 address in brackets, as in https://[10.96.0.1]:443."""
    return re.sub(r"\[([\d.]+)\]", r"\1", url)


def is_private_address(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return False
