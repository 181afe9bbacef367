"""kube-proxy and CoreDNS: kubeadm's own manifests, fitted to the lab."""

from __future__ import annotations

import re

import yaml

from ..node import Node
from . import kubeadm, programs
from .manifests import Manifest


def manifests(control_plane: Node) -> list[Manifest]:
    found: list[Manifest] = []
    for addon in ("kube-proxy", "coredns"):
        command = f"kubeadm init phase addon {addon} --config={kubeadm.CONFIG} --print-manifest"
        found += filter(None, yaml.safe_load_all(control_plane.run(command).stdout))
    for manifest in found:
        if manifest["kind"] in ("DaemonSet", "Deployment"):
            pod = manifest["spec"]["template"]["spec"]
            pod["volumes"] += programs.volumes()
            pod["containers"][0]["volumeMounts"] += programs.mounts()
        if manifest["kind"] == "Deployment":
            _run_once_on_the_control_plane(manifest)
        if "Corefile" in manifest.get("data", {}):
            # CoreDNS 1.8 does not know these two options of its cache.
            corefile = manifest["data"]["Corefile"]
            manifest["data"]["Corefile"] = re.sub(r" *disable (success|denial) .*\n", "", corefile)
    return found


def _run_once_on_the_control_plane(coredns: Manifest) -> None:
    coredns["spec"]["replicas"] = 1
    pod = coredns["spec"]["template"]["spec"]
    pod["nodeSelector"]["node-role.kubernetes.io/control-plane"] = ""
    pod["containers"][0]["readinessProbe"].update(periodSeconds=2, timeoutSeconds=10)
