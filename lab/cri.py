"""A CRI client on grpcio and protobuf, which shares no code with the collection's own."""

from __future__ import annotations

import os
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from google.protobuf.wrappers_pb2 import BytesValue, StringValue

# Our children only exec, so gRPC's fork handlers would add nothing but log lines.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
import grpc

CONTAINER_RUNNING = 1


class CriError(Exception):
    """The runtime's error text."""


def _fields(message: bytes, number: int) -> list[Any]:
    return [field.data for field in UnknownFieldSet(Empty.FromString(message)) if field.field_number == number]


def _image_request(image: str) -> bytes:
    request: bytes = BytesValue(value=StringValue(value=image).SerializeToString()).SerializeToString()
    return request


class Cri:
    def __init__(self, socket: str) -> None:
        self._target = f"unix:{socket}"

    def call(self, method: str, request: bytes = b"", timeout: float = 60) -> bytes:
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.default_authority", "localhost")]
        with grpc.insecure_channel(self._target, options) as channel:
            for version in ("v1", "v1alpha2"):
                try:
                    return bytes(channel.unary_unary(f"/runtime.{version}.{method}")(request, timeout=timeout))
                except grpc.RpcError as error:
                    text = error.details()
                    if error.code() != grpc.StatusCode.UNIMPLEMENTED:
                        break
        raise CriError(text)

    def ready(self) -> bool:
        try:
            self.call("RuntimeService/Status", timeout=5)
        except CriError:
            return False
        return True

    def pull(self, image: str) -> None:
        self.call("ImageService/PullImage", _image_request(image))

    def remove_image(self, image: str) -> None:
        self.call("ImageService/RemoveImage", _image_request(image))

    def images(self) -> set[str]:
        return {tag.decode() for image in _fields(self.call("ImageService/ListImages"), 1) for tag in _fields(image, 2)}

    def running_containers(self) -> dict[str, str]:
        """Container ids by name."""
        return {
            _fields(_fields(container, 3)[0], 1)[0].decode(): _fields(container, 1)[0].decode()
            for container in _fields(self.call("RuntimeService/ListContainers"), 1)
            if _fields(container, 6) == [CONTAINER_RUNNING]
        }
