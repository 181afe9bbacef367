"""Nodes with the Pythons of CentOS and RHEL, where those systems keep them.

The interpreters are real, and so are CentOS 7's update-ca-trust and its roots. The rest is Debian,
under CentOS's name, so that Ansible chooses as it would there.
"""

from __future__ import annotations

from dataclasses import replace

from . import conda
from .spec import Spec
from .trust_stores import STORES

# The environment in conda.py for each path.
CENTOS_7_AS_SHIPPED = dict.fromkeys(
    ["/usr/bin/python", "/usr/bin/python2.7", "/usr/libexec/platform-python"], "python-2.7"
)
CENTOS_7 = CENTOS_7_AS_SHIPPED | {"/usr/bin/python3": "python-3.6"}
CENTOS_8 = {"/usr/libexec/platform-python": "python-3.6"}

_HIDE_DEBIANS_PYTHON = """
rm /usr/bin/python3* /etc/debian_version /etc/os-release
"""


def spec(release: int, pythons: dict[str, str], runtime: str = "containerd-1.6") -> Spec:
    node = STORES["centos"].spec()
    setup = [node.setup, _HIDE_DEBIANS_PYTHON]
    setup.append(f"printf 'ID=centos\\nVERSION_ID={release}\\n' >/etc/os-release")
    volumes = set(node.volumes)
    for path, environment in pythons.items():
        prefix = conda.environment(environment)
        volumes.add(f"{prefix}:{prefix}:ro")
        setup.append(f"mkdir -p $(dirname {path}); ln -s {prefix}/bin/python {path}")
    return replace(
        node, runtime=runtime, setup="\n".join(setup), units=None, volumes=sorted(volumes)
    )
