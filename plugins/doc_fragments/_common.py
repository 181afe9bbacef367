# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
requirements:
  - tomlkit and cryptography >= 42 on the controller
  - Python 3.6 or later, and root, on the node
attributes:
  check_mode:
    description: Reports what would change, and probes the servers. It writes nothing and pulls no image.
    support: full
  diff_mode:
    description: Shows each file that changes, with secrets masked.
    support: full
"""

    DISRUPTION = r"""
options:
  allow_disruption:
    description:
      - Go ahead even if the change would do more than was asked for, such as stop running containers, or apply an edit
        that someone else made and the daemon has not read yet.
      - Otherwise the module refuses before any write, and lists what would happen.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for a daemon to answer or to become healthy, and for another run to leave the node.
    type: int
    default: 120
"""

    CHANGE = r"""
options:
  activate:
    description:
      - V(false) only writes the files, with no use of systemd, sockets or the journal, and no proof.
        This is for baking node images.
    type: bool
    default: true
  change:
    description:
      - The id under which M(nodemend.k8s.rollback) finds this change.
      - By default, one is generated that every node and task of the run shares.
    type: str
"""

    PROVE = r"""
options:
  prove:
    description: V(false) skips probes and pulls, for a server that is not up yet. Health checks remain.
    type: bool
    default: true
"""

    RUNTIME = r"""
options:
  runtime:
    description:
      - V(auto) follows the kubelet's endpoint. With no kubelet, it takes every runtime that serves pulls.
      - V(all) takes every runtime that serves pulls, whatever the kubelet uses.
    type: str
    choices: [auto, all, containerd, crio, docker, k3s, microk8s, rke2]
    default: auto
"""
