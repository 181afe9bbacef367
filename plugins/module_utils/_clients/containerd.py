"""containerd's own API, for what CRI cannot do."""

from . import grpc
from .protobuf import field

_PINNED = "io.cri-containerd.pinned"


def pin_image(socket_path: str, name: str, timeout: float) -> None:
    """Give an image the label that CRI gives the pause image as it pulls it."""
    # The record goes back whole, though only the label is written: one with no target crashes
    # containerd 1.7. Both messages hold it as field 1, and protobuf merges a repeated field.
    record = _call(socket_path, "Get", field(1, name), timeout)
    label = field(1, field(2, field(1, _PINNED) + field(2, "pinned")))
    update_mask = field(2, field(1, f"labels.{_PINNED}"))
    _call(socket_path, "Update", record + label + update_mask, timeout)


def _call(socket_path: str, method: str, request: bytes, timeout: float) -> bytes:
    path = f"/containerd.services.images.v1.Images/{method}"
    metadata = [("containerd-namespace", "k8s.io")]
    return grpc.call(socket_path, path, request, timeout, metadata=metadata)
