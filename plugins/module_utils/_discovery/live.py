"""What a running daemon says about itself."""

import os
import re
import socket
import time
from typing import Union

from .._clients.cri import CriClient
from .._clients.docker import DockerClient
from .._clients.errors import ClientError, DaemonError, NoAnswer
from .._files import Json, read_text

_DEFAULT_HEALTH_PORT = 10248
_STARTING_SECONDS = 30
_RUNS_A_KUBELET = ("kubelet", "microk8s-kubelet", "k3s", "rke2")


def client(api: str, socket_path: str, timeout: float = 10) -> Union[CriClient, DockerClient]:
    return DockerClient(socket_path, timeout) if api == "docker" else CriClient(socket_path, timeout)


def inspect(daemon: Json, patience: float) -> Json:
    """Only for a daemon that is running: a request to the socket of a stopped one can start it."""
    found: Json = {}
    if daemon["api"] and daemon["process"]["uid"] == 0:
        deadline = time.monotonic() + patience
        found = _state(daemon)
        while found.get("slow") and time.monotonic() < deadline:
            time.sleep(0.2)
            found = _state(daemon)
    if daemon["kind"] in _RUNS_A_KUBELET:
        port = _health_port(daemon)
        found["health_port"] = port if kubelet_is_healthy(port) else None
    return found


def _state(daemon: Json) -> Json:
    try:
        return docker_state(daemon["socket"]) if daemon["api"] == "docker" else _cri_state(daemon["socket"])
    except ClientError as error:
        return {"ready": False, "error": str(error), "slow": _may_yet_answer(daemon["process"], error)}


def _may_yet_answer(process: Json, error: ClientError) -> bool:
    """A daemon that is busy, frozen or still starting is slow. One that refuses, or has gone, is down."""
    if not os.path.exists(f"/proc/{process['pid']}"):
        return False
    if isinstance(error, NoAnswer):
        return True
    if isinstance(error, DaemonError):
        return "not initialized" in str(error)
    return bool(time.time() - process["started"] < _STARTING_SECONDS)


def _cri_state(socket_path: str) -> Json:
    cri = CriClient(socket_path)
    return {"version": cri.version()["version"], "containers": cri.running_containers(), **cri.status()}


def docker_state(socket_path: str) -> Json:
    """`config` is in the words of daemon.json."""
    info = DockerClient(socket_path).info()
    registries = info.get("RegistryConfig") or {}
    names = [name for name, index in (registries.get("IndexConfigs") or {}).items() if not index.get("Secure", True)]
    ranges = [cidr for cidr in registries.get("InsecureRegistryCIDRs") or () if cidr not in ("127.0.0.0/8", "::1/128")]
    return {
        "ready": True,
        "version": info.get("ServerVersion"),
        "containers": info.get("ContainersRunning", 0),
        "containerd_store": any(row[0] == "driver-type" for row in info.get("DriverStatus") or ()),
        "config": {
            "insecure-registries": sorted({*names, *ranges}),
            "registry-mirrors": [mirror.rstrip("/") for mirror in registries.get("Mirrors") or ()],
            "live-restore": bool(info.get("LiveRestoreEnabled")),
            "debug": bool(info.get("Debug")),
            "labels": sorted(info.get("Labels") or ()),
            "log-driver": info.get("LoggingDriver"),
            "storage-driver": info.get("Driver"),
            "data-root": info.get("DockerRootDir"),
            "default-runtime": info.get("DefaultRuntime"),
            "exec-opts": info.get("CgroupDriver"),  # the one option that is reported
        },
    }


def _health_port(daemon: Json) -> int:
    flags = " ".join(daemon["process"]["argv"])
    config = "".join(read_text(path) for path in re.findall(r"--config[= ](/\S+)", flags))
    ports = re.findall(r"--healthz-port[= ](\d+)", flags) or re.findall(r"healthzPort\"?:\s*(\d+)", config)
    return int(ports[-1]) if ports else _DEFAULT_HEALTH_PORT


def kubelet_is_healthy(port: int) -> bool:
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=3) as connection:
            connection.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
            return connection.recv(64).split()[1:2] == [b"200"]
    except (OSError, OverflowError):
        return False
