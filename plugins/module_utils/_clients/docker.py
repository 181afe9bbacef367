"""The Docker Engine API. Paths carry no version, since no single one is accepted by both old and new daemons."""

import base64
import json
from contextlib import contextmanager
from typing import Any, Dict, Iterable, Iterator, List, Optional, Tuple

from .errors import DaemonError, MalformedReply
from .http1 import Response, encode_request, quote
from .labels import pod_name
from .wire import MIB, Ping, Reader, json_object, json_value, unix_channel

_REPLY_LIMIT = 64 * MIB
_HUB_ADDRESS = "https://index.docker.io/v1/"


class _NotFound(DaemonError):
    pass


def _split_reference(name: str) -> Tuple[str, str]:
    """The repository, and the digest or tag. Asked for no tag, the daemon would pull them all."""
    name, _at, digest = name.partition("@")
    repository, colon, tag = name.rpartition(":")
    if not colon or "/" in tag:
        repository, tag = name, ""
    return repository, digest or tag or "latest"


def _auth_header(repository: str, login: Dict[str, str]) -> str:
    host, slash, _path = repository.partition("/")
    is_registry = slash and ("." in host or ":" in host or host == "localhost")
    address = host if is_registry and host not in ("docker.io", "index.docker.io") else _HUB_ADDRESS
    auth = {"username": login["username"], "password": login["password"], "serveraddress": address}
    return base64.urlsafe_b64encode(json.dumps(auth).encode()).decode()


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        if len(rest) > MIB:
            raise MalformedReply("a line of progress is too long")
        yield from lines
    yield rest


def _raise_if_failed(line: bytes) -> None:
    event = json_value(line)
    if not isinstance(event, dict):
        raise MalformedReply("a line of progress is not a JSON object")
    detail = event.get("errorDetail")
    message = (detail.get("message") if isinstance(detail, dict) else None) or event.get("error") or detail
    if message:
        raise DaemonError(str(message))


class DockerClient:
    """Safe to share between threads: each call has its own connection. `timeout` is how long it may be silent."""

    def __init__(self, socket_path: str, timeout: float = 10) -> None:
        self.socket_path = socket_path
        self.timeout = timeout

    def info(self) -> Dict[str, Any]:
        info: Dict[str, Any] = self._get("/info", dict)
        return info

    def ping(self) -> None:
        """/_ping would still answer with a frozen containerd behind the image store."""
        self.image("nodemend-probe/absent")

    def image(self, name: str) -> Optional[Dict[str, Any]]:
        try:
            image = self._get(f"/images/{quote(name, '/:@')}/json", dict)
        except _NotFound:
            return None
        tags, digests = image.get("RepoTags") or [], image.get("RepoDigests") or []
        return {"id": str(image.get("Id", "")), "pinned": False, "tags": tags, "digests": digests}

    def image_ids(self) -> List[str]:
        return [image["Id"] for image in self._get("/images/json?all=1", list)]

    def resolve(self, name: str, login: Optional[Dict[str, str]], timeout: float) -> None:
        """Have the daemon look an image up in its registry, and store nothing."""
        headers = {"X-Registry-Auth": _auth_header(name, login)} if login else {}
        with self._request("GET", f"/distribution/{quote(name, '/:@')}/json", headers, timeout, self.ping) as response:
            response.body()

    def pull(self, name: str, login: Optional[Dict[str, str]] = None, timeout: float = 300) -> str:
        """Return the image's id."""
        repository, version = _split_reference(name)
        headers = {"Content-Length": "0"}
        if login:
            headers["X-Registry-Auth"] = _auth_header(repository, login)
        target = f"/images/create?fromImage={quote(repository)}&tag={quote(version)}"
        with self._request("POST", target, headers, timeout, self.ping) as response:
            for line in _lines(response.pieces()):
                if line.strip():
                    _raise_if_failed(line)
        image = self.image(repository + ("@" if ":" in version else ":") + version)
        if image is None:
            raise MalformedReply(f"Docker reported no error, yet it does not have {name} after the pull")
        return str(image["id"])

    def remove_image(self, name: str) -> None:
        try:
            with self._request("DELETE", f"/images/{quote(name, '/:@')}", {}, self.timeout) as response:
                response.body()
        except _NotFound:
            return  # As in CRI, removing an absent image succeeds.

    def running_containers(self) -> int:
        return len(self._get("/containers/json", list))

    def containers(self, running_only: bool = False, since: float = 0) -> List[Dict[str, str]]:
        """`image` is the id of each one's image, and `image_name` what its creator called it."""
        found = []
        for container in self._get("/containers/json" if running_only else "/containers/json?all=1", list):
            names, labels = container.get("Names") or [container["Id"]], container.get("Labels") or {}
            if running_only and labels.get("io.kubernetes.docker.type") == "podsandbox":
                continue  # as in CRI
            if container.get("Created", 0) < int(since):
                continue
            owner = pod_name(labels) or names[0].lstrip("/")
            found.append({"owner": owner, "image": container["ImageID"], "image_name": container["Image"]})
        return found

    def _get(self, target: str, shape: type) -> Any:
        with self._request("GET", target, {}, self.timeout) as response:
            value = json_value(response.body())
            if not isinstance(value, shape):
                raise MalformedReply("it is not the JSON that Docker sends")
            return value

    @contextmanager
    def _request(
        self, method: str, target: str, headers: Dict[str, str], timeout: float, ping: Ping = None
    ) -> Iterator[Response]:
        with unix_channel(self.socket_path, timeout, ping) as channel:
            channel.send(encode_request(method, target, {"Host": "docker", "Connection": "close", **headers}))
            response = Response(Reader(channel.receive, _REPLY_LIMIT), method)
            if response.status >= 300:
                body = response.body()
                message = json_object(body).get("message") or body[:2000].decode("utf-8", "replace").strip()
                error = _NotFound if response.status == 404 else DaemonError
                raise error(str(message or f"HTTP status {response.status}"))
            yield response
