"""The Docker Engine API.

Paths carry no version, since no single one is accepted by both old and new daemons.
"""

import base64
import json
from contextlib import contextmanager
from itertools import chain
from typing import IO, TYPE_CHECKING, Any, Dict, Iterable, Iterator, List, Optional, Tuple
from urllib.parse import quote, urlencode

from .. import _limits as limits
from .._files import Json
from .containers import Container, latest, pod_name
from .errors import DaemonError, MalformedReply
from .http1 import Response, encode_request
from .wire import MIB, Ping, Reader, json_object, json_value, unix_channel

if TYPE_CHECKING:
    from .._protocol.daemons import PullLogin, StoredImage

_REPLY_LIMIT = limits.DOCKER_REPLY.most
_HUB_ADDRESS = "https://index.docker.io/v1/"
_SANDBOX_LABEL = "io.kubernetes.sandbox.id"


class _NotFound(DaemonError):
    pass


def _container(listed: Json) -> Container:
    names = listed.get("Names") or [listed["Id"]]
    owner = pod_name(listed.get("Labels") or {}) or names[0].lstrip("/")
    return Container(owner, listed["ImageID"], listed["Image"])


def _split_reference(name: str) -> Tuple[str, str]:
    """Return the repository, and the digest or tag."""
    name, _at, digest = name.partition("@")
    repository, colon, tag = name.rpartition(":")
    if not colon or "/" in tag:  # any colon is a port's
        repository = name
        tag = ""
    # Asked for no tag, the daemon would pull them all.
    return repository, digest or tag or "latest"


def _quote_image(name: str) -> str:
    return quote(name, safe="/:@")


def _auth_headers(repository: str, login: Optional["PullLogin"]) -> Dict[str, str]:
    if not login:
        return {}
    auth = {
        "username": login["username"],
        "password": login["password"],
        "serveraddress": _server_address(repository),
    }
    return {"X-Registry-Auth": base64.urlsafe_b64encode(json.dumps(auth).encode()).decode()}


def _server_address(repository: str) -> str:
    host, slash, _path = repository.partition("/")
    if not slash or host in ("docker.io", "index.docker.io"):
        return _HUB_ADDRESS
    if "." in host or ":" in host or host == "localhost":
        return host
    return _HUB_ADDRESS


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    unfinished = b""
    for piece in pieces:
        *lines, unfinished = (unfinished + piece).split(b"\n")
        if len(unfinished) > MIB:
            raise MalformedReply("a line of progress is too long")
        yield from lines
    yield unfinished


def _raise_if_failed(line: bytes) -> None:
    event = json_value(line)
    if not isinstance(event, dict):
        raise MalformedReply("a line of progress is not a JSON object")
    detail = event.get("errorDetail")
    if isinstance(detail, dict) and detail.get("message"):
        raise DaemonError(str(detail["message"]))
    message = event.get("error") or detail
    if message:
        raise DaemonError(str(message))


def _error_of(response: Response) -> DaemonError:
    body = response.body()
    message = json_object(body).get("message")
    if not message:
        message = body[:2000].decode("utf-8", "replace").strip()
    if not message:
        message = f"HTTP status {response.status}"
    if response.status == 404:
        return _NotFound(str(message))
    return DaemonError(str(message))


class DockerClient:
    """Safe to share between threads, since each call has its own connection.

    `timeout` is how long the daemon may be silent.
    """

    def __init__(self, socket_path: str, timeout: float = 10) -> None:
        self.socket_path = socket_path
        self.timeout = timeout

    def info(self) -> Json:
        info: Json = self.get("/info", dict)
        return info

    def ping(self) -> None:
        # /_ping would still answer with a frozen containerd behind the image store.
        self.image("nodemend-probe/absent")

    def inspect(self, name: str) -> Optional[Json]:
        try:
            image: Json = self.get(f"/images/{_quote_image(name)}/json", dict)
        except _NotFound:
            return None
        return image

    def image(self, name: str) -> Optional["StoredImage"]:
        image = self.inspect(name)
        if image is None:
            return None
        return {
            "id": str(image.get("Id", "")),
            "pinned": False,
            "tags": image.get("RepoTags") or [],
            "digests": image.get("RepoDigests") or [],
        }

    def image_ids(self) -> List[str]:
        return [image["Id"] for image in self.get("/images/json?all=1", list)]

    def resolve(self, name: str, login: Optional["PullLogin"], timeout: float) -> None:
        """Have the daemon look an image up in its registry, and store nothing."""
        target = f"/distribution/{_quote_image(name)}/json"
        headers = _auth_headers(name, login)
        with self._request("GET", target, headers, timeout, self.ping) as response:
            response.body()

    def pull(self, name: str, login: Optional["PullLogin"] = None, timeout: float = 300) -> str:
        """Pull an image, and return its id."""
        repository, version = _split_reference(name)
        target = "/images/create?" + urlencode({"fromImage": repository, "tag": version})
        headers = {"Content-Length": "0", **_auth_headers(repository, login)}
        with self._request("POST", target, headers, timeout, self.ping) as response:
            for line in _lines(response.pieces()):
                if line.strip():
                    _raise_if_failed(line)
        separator = "@" if ":" in version else ":"
        image = self.image(repository + separator + version)
        if image is None:
            raise MalformedReply(
                f"Docker reported no error, yet it does not have {name} after the pull"
            )
        return image["id"]

    def load(self, archive: Iterable[bytes], timeout: float) -> None:
        headers = {"Content-Type": "application/x-tar", "Transfer-Encoding": "chunked"}
        pieces = chain((b"%x\r\n%b\r\n" % (len(p), p) for p in archive if p), [b"0\r\n\r\n"])
        with self._request("POST", "/images/load?quiet=1", headers, timeout, body=pieces) as reply:
            for line in _lines(reply.pieces()):
                if line.strip():
                    _raise_if_failed(line)

    def save(self, name: str, file: IO[bytes], timeout: float) -> None:
        target = f"/images/{_quote_image(name)}/get"
        with self._request("GET", target, {}, timeout, limit=limits.ARCHIVE.most) as response:
            file.writelines(response.pieces())

    def tag(self, image: str, name: str) -> None:
        repository, tag = _split_reference(name)
        query = urlencode({"repo": repository, "tag": tag})
        self.send("POST", f"/images/{_quote_image(image)}/tag?{query}")

    def remove_image(self, name: str, even_in_use: bool = False) -> None:
        try:
            self.send("DELETE", f"/images/{_quote_image(name)}{'?force=1' * even_in_use}")
        except _NotFound:
            return  # as in CRI, removing an absent image succeeds

    def running_containers(self) -> int:
        return len(self.get("/containers/json", list))

    def containers(self, running_only: bool = False, since: float = 0) -> List[Container]:
        target = "/containers/json" if running_only else "/containers/json?all=1"
        containers = []
        for container in self.get(target, list):
            labels = container.get("Labels") or {}
            if running_only and labels.get("io.kubernetes.docker.type") == "podsandbox":
                continue  # as in CRI
            if container.get("Created", 0) < int(since):
                continue
            containers.append(_container(container))
        return containers

    def containers_of_live_pods(self, since: float = 0) -> List[Container]:
        """Return those whose sandbox is up, whether they run or wait for their next start."""
        running = {container["Id"] for container in self.get("/containers/json", list)}
        if not running:
            return []
        query = urlencode({"all": 1, "filters": json.dumps({"label": [_SANDBOX_LABEL]})})
        attempts = []
        for container in self.get(f"/containers/json?{query}", list):
            labels = container.get("Labels") or {}
            sandbox, created = labels.get(_SANDBOX_LABEL), container.get("Created", 0)
            if sandbox in running and created >= int(since):
                place = f"{sandbox}/{labels.get('io.kubernetes.container.name')}"
                attempts.append((place, created, _container(container)))
        return latest(attempts)

    def get(self, target: str, shape: type) -> Any:
        with self._request("GET", target, {}, self.timeout) as response:
            value = json_value(response.body())
            if not isinstance(value, shape):
                raise MalformedReply("it is not the JSON that Docker sends")
            return value

    def send(self, method: str, target: str, document: Optional[Json] = None) -> None:
        """Make a request whose reply only matters if it is an error."""
        body = json.dumps(document).encode() if document else b""
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        with self._request(method, target, headers, self.timeout, body=[body]) as response:
            response.body()

    @contextmanager
    def _request(
        self,
        method: str,
        target: str,
        headers: Dict[str, str],
        timeout: float,
        ping: Ping = None,
        body: Iterable[bytes] = (),
        limit: int = _REPLY_LIMIT,
    ) -> Iterator[Response]:
        all_headers = {"Host": "docker", "Connection": "close", **headers}
        with unix_channel(self.socket_path, timeout, ping) as channel:
            channel.send(encode_request(method, target, all_headers))
            for piece in body:
                channel.send(piece)
            response = Response(Reader(channel.receive, limit), method)
            if response.status >= 300:
                raise _error_of(response)
            yield response
