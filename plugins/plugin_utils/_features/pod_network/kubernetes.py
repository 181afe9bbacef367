"""Settings of the kubelet and kube-proxy that keep pods from the cluster's services."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from ..._core.fixes import RunPlaybook
from ..._runtimes.microk8s.args_change import Microk8sArgs
from ..._runtimes.microk8s.snap import ARGS, Snap
from .survey import Fault, Repair, Survey

_RESOLV_CONF = "/etc/resolv.conf"
# Where local caches list the servers that they forward to.
_UPSTREAM_LISTS = ("/run/systemd/resolve/resolv.conf", "/run/NetworkManager/no-stub-resolv.conf")
PATHS = (_RESOLV_CONF, *_UPSTREAM_LISTS)

_NODE_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_NEW_PODS_ONLY = "Pods that are running keep their old resolv.conf until they are recreated."


def proxy_mode(survey: Survey) -> Iterator[Fault]:
    message = "kube-proxy is set to the userspace mode, which breaks Calico and is gone from Kubernetes 1.26."
    if (
        survey.is_microk8s
        and Snap(survey.plan.before).flags("kube-proxy").get("proxy-mode") == "userspace"
    ):
        remedy = "The fix removes --proxy-mode, and restarts kube-proxy."
        yield Fault(
            message, f"{ARGS}/kube-proxy", remedy, _remove_proxy_mode, survey.severity("service")
        )
    elif survey.host.flags.get("proxy-mode") == "userspace":
        yield Fault(
            message, "--proxy-mode=userspace", "Remove that flag where kube-proxy is started."
        )


def _remove_proxy_mode(repair: Repair) -> None:
    repair.requests.append(Microk8sArgs("kube-proxy", {}, ["proxy-mode"]))


def cluster_dns(survey: Survey) -> Iterator[Fault]:
    kubelet, given = survey.kubelet, ",".join(survey.wanted.cluster_dns)
    if kubelet is None:
        for daemon in survey.plan.snapshot.of_kind("k3s", "rke2")[:1] if given else ():
            message = "The cluster DNS address that was given is not applied, since the cluster's servers choose it."
            yield Fault(
                message,
                given,
                f"Set cluster-dns in /etc/rancher/{daemon.kind}/config.yaml on the servers.",
            )
        return
    setting = (
        [flag.value for flag in survey.kubelet_flags.all("cluster-dns")]
        or kubelet.config.get("clusterDNS")
        or []
    )
    current = (
        ",".join(map(str, filter(None, setting))) if isinstance(setting, list) else str(setting)
    )
    if current and given in ("", current):
        return
    message = "The kubelet has no cluster DNS address, so pods cannot resolve service names."
    if current:
        message = "The kubelet's cluster DNS address is not the one that was asked for."
    address = given or survey.host.service_address(r"dns\S* cluster IP")
    if not address:
        example = str(survey.service_networks[0][10]) if _has_tenth(survey) else "ADDRESS"
        advice = "That is normal until the cluster has a DNS service. If it has, give that service's address:"
        yield Fault(
            message,
            "",
            RunPlaybook("fix_pod_network", {"cluster_dns": example}, advice),
            severity="note",
        )
        return
    flags = {"cluster-dns": address}
    if "cluster-domain" not in survey.kubelet_flags and not kubelet.config.get("clusterDomain"):
        flags["cluster-domain"] = "cluster.local"
    evidence = f"{current or 'none'}, not {address}"
    yield Fault(
        message,
        evidence,
        f"The fix sets --cluster-dns. {_NEW_PODS_ONLY}",
        partial(_set_flags, flags),
    )


def _has_tenth(survey: Survey) -> bool:
    return bool(survey.service_networks) and survey.service_networks[0].num_addresses > 10


def resolv_conf(survey: Survey) -> Iterator[Fault]:
    kubelet = survey.kubelet
    if kubelet is None or not survey.host.is_live:
        return
    named = survey.kubelet_flags.get("resolv-conf", kubelet.config.get("resolvConf"))
    if named is None and survey.is_microk8s and kubelet.version >= (1, 26):
        return  # its launcher picks a good file
    path = _RESOLV_CONF if named is None else str(named)
    if not path.startswith("/") or not any(map(_is_loopback, _servers(survey, path))):
        return
    message = "Pods are given a loopback name server, so CoreDNS forwards to itself and exits."
    for candidate in _UPSTREAM_LISTS:
        if (servers := _servers(survey, candidate)) and not any(map(_is_loopback, servers)):
            remedy = (
                f"The fix points --resolv-conf at the list of upstream servers. {_NEW_PODS_ONLY}"
            )
            yield Fault(message, path, remedy, partial(_set_flags, {"resolv-conf": candidate}))
            return
    yield Fault(
        message,
        path,
        "List the upstream servers in a file, and name it in the kubelet's --resolv-conf.",
    )


def _servers(survey: Survey, path: str) -> list[str]:
    return re.findall(r"(?m)^\s*nameserver\s+(\S+)", survey.text(path))


def _is_loopback(server: str) -> bool:
    return server.startswith("127.") or server == "::1"


def _set_flags(flags: dict[str, str], repair: Repair) -> None:
    repair.kubelet_flags.update(flags)


def host_name(survey: Survey) -> Iterator[Fault]:
    """The kubelet lowers the name's case, but MicroK8s makes its credentials from the name as it is."""
    if not survey.host.is_live:
        return
    name = survey.kubelet_flags.get("hostname-override") or survey.plan.snapshot.hostname
    if "%" in name:
        return  # only systemd knows what a specifier such as %H is
    advice = "Rename the host before it joins, or set --hostname-override. Renaming a live node breaks its credentials."
    if survey.kubelet and not _NODE_NAME.fullmatch(name if survey.is_microk8s else name.lower()):
        yield Fault(
            "The host name is not a valid node name, so the node cannot register.", name, advice
        )
    elif name.partition(".")[0] == "localhost":
        yield Fault(
            "The host is named localhost, which only one node of a cluster can be.",
            name,
            advice,
            None,
            "note",
        )
