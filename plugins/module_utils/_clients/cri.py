"""The Container Runtime Interface, called the way the kubelet calls it. Field numbers are those of cri-api."""

from typing import Any, Dict, List, Optional, Tuple

from . import grpc
from .labels import pod_name
from .protobuf import Message, field
from .wire import Ping, json_object

_CONTAINER_RUNNING = 1
_SANDBOX_READY = 0


def _image_spec(name: str) -> bytes:
    return field(1, field(1, name))


def _state_filter(state: int) -> bytes:
    return field(1, field(2, field(1, state)))


class CriClient:
    """Safe to share between threads: each call has its own connection. `timeout` is how long it may be silent."""

    def __init__(self, socket_path: str, timeout: float = 10) -> None:
        self.socket_path = socket_path
        self.timeout = timeout
        self._apis: Tuple[str, str] = ("v1", "v1alpha2")

    def version(self) -> Dict[str, str]:
        """`api` is the one that answered: v1 or v1alpha2."""
        reply = self._call("RuntimeService/Version", field(1, "0.1.0"))
        return {"name": reply.text(2), "version": reply.text(3), "api": self._apis[0]}

    def ping(self) -> None:
        self.version()

    def status(self) -> Dict[str, Any]:
        reply = self._call("RuntimeService/Status", field(1, True))
        conditions = {condition.text(1): condition.number(2) for condition in reply.message(1).messages(1)}
        return {
            "ready": bool(conditions.get("RuntimeReady")),
            "config": json_object(reply.mapping(2).get("config", "")),
        }

    def image(self, name: str) -> Optional[Dict[str, Any]]:
        image = self._call("ImageService/ImageStatus", _image_spec(name)).message(1)
        if not image.text(1):
            return None
        return {"id": image.text(1), "pinned": bool(image.number(8)), "tags": image.texts(2), "digests": image.texts(3)}

    def image_ids(self) -> List[str]:
        return [image.text(1) for image in self._call("ImageService/ListImages", b"").messages(1)]

    def pull(self, name: str, login: Optional[Dict[str, str]] = None, timeout: float = 300) -> str:
        """Return the runtime's reference to the image: its id or its digest."""
        auth = field(2, field(1, login["username"]) + field(2, login["password"])) if login else b""
        return self._call("ImageService/PullImage", _image_spec(name) + auth, timeout, self.ping).text(1)

    def remove_image(self, name: str) -> None:
        self._call("ImageService/RemoveImage", _image_spec(name))

    def running_containers(self) -> int:
        return len(self._call("RuntimeService/ListContainers", _state_filter(_CONTAINER_RUNNING)).messages(1))

    def containers(self, running_only: bool = False, since: float = 0) -> List[Dict[str, str]]:
        """`image` is the id or digest of each one's image, and `image_name` what its creator called it."""
        reply = self._call("RuntimeService/ListContainers", _state_filter(_CONTAINER_RUNNING) if running_only else b"")
        found = []
        for container in reply.messages(1):
            if container.number(7) / 1e9 < since:
                continue
            spec = container.message(4)
            owner = pod_name(container.mapping(8)) or container.message(3).text(1)
            found.append({"owner": owner, "image": container.text(5), "image_name": spec.text(18) or spec.text(1)})
        return found

    def ready_sandboxes(self) -> List[str]:
        reply = self._call("RuntimeService/ListPodSandbox", _state_filter(_SANDBOX_READY))
        return [sandbox.text(1) for sandbox in reply.messages(1)]

    def sandbox_pid(self, id: str) -> Optional[int]:
        """None if the sandbox is gone, or the runtime does not tell."""
        try:
            reply = self._call("RuntimeService/PodSandboxStatus", field(1, id) + field(2, True))
        except grpc.StatusError as error:
            if error.status == grpc.NOT_FOUND:
                return None
            raise
        pid = json_object(reply.mapping(2).get("info", "")).get("pid")
        return pid if isinstance(pid, int) and pid > 0 else None

    def _call(self, method: str, request: bytes, timeout: Optional[float] = None, ping: Ping = None) -> Message:
        seconds = self.timeout if timeout is None else timeout
        preferred, other = self._apis
        try:
            return Message(grpc.call(self.socket_path, f"/runtime.{preferred}.{method}", request, seconds, ping))
        except grpc.StatusError as error:
            if error.status != grpc.UNIMPLEMENTED:
                raise
        reply = grpc.call(self.socket_path, f"/runtime.{other}.{method}", request, seconds, ping)
        self._apis = (other, preferred)
        return Message(reply)
