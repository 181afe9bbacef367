"""The Container Runtime Interface, called the way the kubelet calls it.

Field numbers are those of cri-api.
"""

from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional

from .._files import Json
from . import grpc
from .containers import Container, latest, pod_name
from .protobuf import Message, field
from .wire import Ping, json_object

if TYPE_CHECKING:
    from .._protocol.daemons import PullLogin, StoredImage

_SANDBOX_READY = 0
_CONTAINER_RUNNING = 1
_ONLY_RUNNING = field(1, field(2, field(1, _CONTAINER_RUNNING)))


class Version(NamedTuple):
    name: str
    version: str
    api: str  # the one that answered: v1 or v1alpha2


class Status(NamedTuple):
    ready: bool
    config: Json
    network_error: str  # why the network is not ready
    cni: Json  # containerd's own account of its network plugins


def _image_spec(name: str) -> bytes:
    return field(1, field(1, name))


def _created(container: Message) -> float:
    return container.number(7) / 1e9


def _container(container: Message) -> Container:
    image_spec = container.message(4)
    owner = pod_name(container.mapping(8)) or container.message(3).text(1)
    return Container(owner, container.text(5), image_spec.text(18) or image_spec.text(1))


class CriClient:
    """Safe to share between threads, since each call has its own connection.

    `timeout` is how long the runtime may be silent.
    """

    def __init__(self, socket_path: str, timeout: float = 10) -> None:
        self.socket_path = socket_path
        self.timeout = timeout
        self._apis = ("v1", "v1alpha2")  # the one that answered last comes first

    def version(self) -> Version:
        reply = self.call("RuntimeService/Version", field(1, "0.1.0"))
        return Version(name=reply.text(2), version=reply.text(3), api=self._apis[0])

    def ping(self) -> None:
        self.version()

    def status(self) -> Status:
        reply = self.call("RuntimeService/Status", field(1, True))
        conditions = reply.message(1).messages(1)
        is_met = {condition.text(1): bool(condition.number(2)) for condition in conditions}
        config = json_object(reply.mapping(2).get("config", ""))
        network_error = ""
        for condition in conditions:
            if condition.text(1) == "NetworkReady" and not condition.number(2):
                network_error = condition.text(4) or condition.text(3) or "it gives no reason"
        cni = json_object(reply.mapping(2).get("cniconfig", ""))
        return Status(is_met.get("RuntimeReady", False), config, network_error, cni)

    def image(self, name: str) -> Optional["StoredImage"]:
        image = self.call("ImageService/ImageStatus", _image_spec(name)).message(1)
        if not image.text(1):
            return None
        return {
            "id": image.text(1),
            "pinned": bool(image.number(8)),
            "tags": image.texts(2),
            "digests": image.texts(3),
        }

    def image_ids(self) -> List[str]:
        return [image.text(1) for image in self.call("ImageService/ListImages", b"").messages(1)]

    def pinned_ids(self) -> List[str]:
        images = self.call("ImageService/ListImages", b"").messages(1)
        return [image.text(1) for image in images if image.number(8)]

    def image_directory(self) -> str:
        return self.call("ImageService/ImageFsInfo", b"").message(1).message(2).text(1)

    def pods_by_pause_image(self) -> Dict[str, List[str]]:
        """Return the pods that were started on each pause image, as far as the runtime tells."""
        pods: Dict[str, List[str]] = {}
        for sandbox in self.call("RuntimeService/ListPodSandbox", b"").messages(1):
            request = field(1, sandbox.text(1)) + field(2, True)
            status = self.call("RuntimeService/PodSandboxStatus", request)
            image = json_object(status.mapping(2).get("info", "")).get("image")
            pod = pod_name(sandbox.mapping(5))
            if image and pod:
                pods.setdefault(str(image), []).append(pod)
        return pods

    def pull(self, name: str, login: Optional["PullLogin"] = None, timeout: float = 300) -> str:
        """Pull an image, and return the runtime's reference to it: its id or its digest."""
        request = _image_spec(name)
        if login:
            request += field(2, field(1, login["username"]) + field(2, login["password"]))
        return self.call("ImageService/PullImage", request, timeout, self.ping).text(1)

    def remove_image(self, name: str) -> None:
        self.call("ImageService/RemoveImage", _image_spec(name))

    def running_containers(self) -> int:
        return len(self._list_containers(running_only=True))

    def containers(self, running_only: bool = False, since: float = 0) -> List[Container]:
        listed = self._list_containers(running_only)
        return [_container(each) for each in listed if _created(each) >= since]

    def containers_of_live_pods(self, since: float = 0) -> List[Container]:
        """Return those whose sandbox is up, whether they run or wait for their next start."""
        sandboxes = self.call("RuntimeService/ListPodSandbox", b"").messages(1)
        ready = {each.text(1) for each in sandboxes if each.number(3) == _SANDBOX_READY}
        if not ready:
            return []
        return latest(
            (f"{each.text(2)}/{each.message(3).text(1)}", _created(each), _container(each))
            for each in self._list_containers(running_only=False)
            if each.text(2) in ready and _created(each) >= since
        )

    def _list_containers(self, running_only: bool) -> List[Message]:
        request = _ONLY_RUNNING if running_only else b""
        return self.call("RuntimeService/ListContainers", request).messages(1)

    def call(
        self, method: str, request: bytes, timeout: Optional[float] = None, ping: Ping = None
    ) -> Message:
        seconds = self.timeout if timeout is None else timeout

        def call_through(api: str) -> bytes:
            return grpc.call(self.socket_path, f"/runtime.{api}.{method}", request, seconds, ping)

        preferred, other = self._apis
        try:
            return Message(call_through(preferred))
        except grpc.StatusError as error:
            if error.status != grpc.UNIMPLEMENTED:
                raise
            first_error = error
        try:
            reply = call_through(other)
        except grpc.StatusError as error:
            # A runtime gives that status for an image format that it does not implement, too.
            raise (first_error if error.status == grpc.UNIMPLEMENTED else error) from None
        self._apis = (other, preferred)
        return Message(reply)
