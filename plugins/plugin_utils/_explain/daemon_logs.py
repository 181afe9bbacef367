"""What daemons log when they fail to start. `daemon_rules.py` says what each such line means."""

from __future__ import annotations

import re

from .._core.catalogue import Code

# The node searches a daemon's journal with this.
FAILURE_PATTERN = (
    r"failed to (?:load|start|run|parse|validate)|level=fatal|unable to configure"
    r"|^(?:containerd|Error): |unknown (?:flag|command)|command failed|^F\d{4} |invalid "
)
# containerd logs such lines for every plugin that the node has no use for.
HARMLESS = re.compile(
    r"level=info|skip|failed to load (?:plugin (?!io.containerd.(?:grpc.v1.)?cri)|cni)"
)
# The codes of the rules by which a runtime rejects its own files.
REJECTED_SETTINGS = (Code.CRI_NOT_LOADED, Code.CONTAINERD_CONFIG, Code.DOCKER_CONFIG)
