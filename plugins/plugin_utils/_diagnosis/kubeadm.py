"""What a control plane node shows of the way that kubeadm was run."""

from __future__ import annotations

import re

from .._planning.draft import Draft

_API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml"
PATHS = (_API_SERVER,)

_API_SERVER_IMAGE = re.compile(
    r"""^[ \t-]*image: *["']?(?P<repository>\S+)/kube-apiserver:v1\.(?P<minor>\d{1,3})\b""",
    re.MULTILINE,
)
# By the first minor release that uses it. A private repository is likely to hold no other.
_PAUSE_TAGS = {
    34: "3.10.1",
    31: "3.10",
    26: "3.9",
    25: "3.8",
    24: "3.7",
    23: "3.6",
    22: "3.5",
    21: "3.4.1",
    0: "3.2",
}


def pause_image(files: Draft) -> str | None:
    """Return the pause image that kubeadm pulls, from its --image-repository."""
    image = _API_SERVER_IMAGE.search(files.text_if_readable(_API_SERVER))
    if not image:
        return None
    release = max(first for first in _PAUSE_TAGS if first <= int(image["minor"]))
    return f"{image['repository']}/pause:{_PAUSE_TAGS[release]}"
