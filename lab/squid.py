"""Debian's squid on the registry host, with its packaged rules, and nodes that must use it."""

from __future__ import annotations

from . import network, registry
from .host import podman
from .spec import Spec

URL = f"http://{registry.PROXY}"

_PORT = registry.PROXY.partition(":")[2]
_LOG = "squid.log"
# The package admits only localhost. Its other rules, such as CONNECT to port 443 alone, stay.
_SITE_RULES = f"""\
acl lab src {network.SUBNET}
http_access allow lab
access_log stdio:/tmp/{_LOG}
pinger_enable off
cache deny all
"""
_ONLY_THROUGH_PROXY = (
    f"iptables -A OUTPUT -d {network.REGISTRY_ADDRESS} -p tcp ! --dport {_PORT} "
    "-j REJECT --reject-with tcp-reset"
)


def start() -> None:
    """Start squid, unless it runs already."""
    if _is_listening():
        return
    script = "cat >/etc/squid/conf.d/lab.conf; squid"
    podman("exec", "-i", registry.CONTAINER, "sh", "-ec", script, stdin=_SITE_RULES.encode())
    network.wait_for(_is_listening, "squid")


def _is_listening() -> bool:
    return bool(podman("exec", registry.CONTAINER, "ss", "-Hltn", f"sport = :{_PORT}").stdout)


def requests() -> list[str]:
    """Return the lines of its access log."""
    return podman("exec", registry.CONTAINER, "cat", f"/tmp/{_LOG}").stdout.splitlines()


def spec(runtime: str, variables: tuple[str, ...] = ("HTTP_PROXY", "HTTPS_PROXY")) -> Spec:
    """Return a node that reaches no registry directly, and whose runtime has these variables."""
    unit = runtime.partition("-")[0]
    settings = " ".join(f"{name}={URL}" for name in variables)
    drop_in = f"/etc/systemd/system/{unit}.service.d/proxy.conf"
    files = {drop_in: f"[Service]\nEnvironment={settings}\n"}
    return Spec(runtime, files=files, setup=_ONLY_THROUGH_PROXY)
