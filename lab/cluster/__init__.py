"""A real kubeadm cluster of lab nodes: `form(lab.start(specs()))`."""

from . import manifests
from .api import Cluster
from .forming import form
from .machines import CONTROL_PLANE, IMAGE, spec, specs
from .relay import Relay

__all__ = ["CONTROL_PLANE", "IMAGE", "Cluster", "Relay", "form", "manifests", "spec", "specs"]
