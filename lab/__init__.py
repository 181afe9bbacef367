"""Real container runtimes, kubelets and registries, in containers on an isolated network.

See docs/contributing/testing.md.
"""

from . import registry
from .control import Run, old_ansible
from .core import Lab, each
from .host import REPOSITORY, LabError
from .network import wait_for
from .node import Node, Pull
from .spec import Spec

__all__ = [
    "REPOSITORY",
    "Lab",
    "LabError",
    "Node",
    "Pull",
    "Run",
    "Spec",
    "each",
    "old_ansible",
    "registry",
    "wait_for",
]
