"""Nodes with the Pythons, the trust store and the file labels of CentOS and RHEL.

The interpreters are real, and so are CentOS 7's update-ca-trust and its roots. The rest is Debian,
under CentOS's name, so that Ansible chooses as it would there. SELinux is a stand-in: the real
libselinux reads a short policy, and the kernel stores labels but neither gives nor enforces any.
"""

from __future__ import annotations

from dataclasses import replace

from . import conda
from .node import Node
from .spec import Spec
from .trust_stores import STORES

# The environment in conda.py for each path.
CENTOS_7_AS_SHIPPED = dict.fromkeys(
    ["/usr/bin/python", "/usr/bin/python2.7", "/usr/libexec/platform-python"], "python-2.7"
)
CENTOS_7 = CENTOS_7_AS_SHIPPED | {"/usr/bin/python3": "python-3.6"}
CENTOS_8 = {"/usr/libexec/platform-python": "python-3.6"}

_SELINUX = {
    "/etc/selinux/config": "SELINUX=enforcing\nSELINUXTYPE=targeted\n",
    "/etc/selinux/targeted/contexts/files/file_contexts": """\
/etc(/.*)?                          system_u:object_r:etc_t:s0
/etc/(containerd|docker)(/.*)?      system_u:object_r:container_config_t:s0
/etc/docker/daemon\\.json       --  system_u:object_r:by_name_t:s0
/etc/containerd/certs\\.d       -d  system_u:object_r:by_kind_t:s0
/etc/pki(/.*)?                      system_u:object_r:cert_t:s0
/var/lib(/.*)?                      system_u:object_r:var_lib_t:s0
""",
}
_HIDE_DEBIANS_PYTHON = """
rm /usr/bin/python3* /etc/debian_version /etc/os-release
"""


def spec(release: int, pythons: dict[str, str], runtime: str = "containerd-1.6") -> Spec:
    node = STORES["centos"].spec(_SELINUX)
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


def label_type(node: Node, path: str) -> str:
    """Return the type in a file's SELinux label."""
    return node.run(f"stat --printf=%C {path}").stdout.split(":")[2]
