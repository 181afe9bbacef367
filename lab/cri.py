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

# Numbers from the CRI's api.proto.
_ITEMS = 1
_IMAGE_TAGS = 2
_CONTAINER_ID = 1
_CONTAINER_METADATA = 3
_CONTAINER_STATE = 6
_METADATA_NAME = 1
_RUNNING = 1


class CriError(Exception):
    """The runtime's error text."""


def _fields(message: bytes, number: int) -> list[Any]:
    """Return the values of one field of a protobuf message."""
    fields = UnknownFieldSet(Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number]


def _text(message: bytes, number: int) -> str:
    return str(_fields(message, number)[0].decode())


def _image_request(image: str) -> bytes:
    # Protobuf's wrappers have one field, number 1, as the request and its ImageSpec do.
    image_spec = StringValue(value=image).SerializeToString()
    return bytes(BytesValue(value=image_spec).SerializeToString())


class Cri:
    def __init__(self, socket: str) -> None:
        self._target = f"unix:{socket}"

    def call(self, method: str, request: bytes = b"", timeout: float = 60) -> bytes:
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.default_authority", "localhost")]
        with grpc.insecure_channel(self._target, options) as channel:
            for version in ("v1", "v1alpha2"):
                send = channel.unary_unary(f"/runtime.{version}.{method}")
                try:
                    return bytes(send(request, timeout=timeout))
                except grpc.RpcError as error:
                    details = error.details()
                    if error.code() != grpc.StatusCode.UNIMPLEMENTED:
                        break
        raise CriError(details)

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
        tags = set()
        for image in _fields(self.call("ImageService/ListImages"), _ITEMS):
            for tag in _fields(image, _IMAGE_TAGS):
                tags.add(tag.decode())
        return tags

    def running_containers(self) -> dict[str, str]:
        """Return container ids by name."""
        containers = {}
        for container in _fields(self.call("RuntimeService/ListContainers"), _ITEMS):
            if _fields(container, _CONTAINER_STATE) == [_RUNNING]:
                [metadata] = _fields(container, _CONTAINER_METADATA)
                containers[_text(metadata, _METADATA_NAME)] = _text(container, _CONTAINER_ID)
        return containers
