"""The requests of one probe: for the API root, or for an image's manifest."""

import re
from typing import TYPE_CHECKING, Optional
from urllib.parse import quote

from .._clients.wire import json_object
from .._files import Json, sha256
from .._probe_rules import go_architecture
from .._pull_errors import PROBE_MARK, PROBE_REPOSITORY
from .failure import ProbeFailure
from .login import Login, answer_challenge, require_token_service, status_failure
from .session import Reply, Session

if TYPE_CHECKING:
    from .._protocol.probes import ProbeSpec

_INDEX_TYPES = (
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.index.v1+json",
)
_IMAGE_TYPES = (
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
)
_ACCEPT = ", ".join((*_INDEX_TYPES, *_IMAGE_TYPES, "*/*"))
_ATTEMPTS_WHEN_LIMITED = 5  # as containerd makes
_OLDER_ARCHITECTURES = {"amd64": "386", "arm64": "arm"}  # which some runtimes fall back to
_NO_SUCH_IMAGE = re.compile(rb"(NAME|TAG|DIGEST|MANIFEST)_(INVALID|UNKNOWN)")


def _media_type(reply: Reply) -> str:
    return reply.response.header("content-type").partition(";")[0].strip().lower()


def _stated_digest(reply: Reply) -> Optional[str]:
    stated = reply.response.header("docker-content-digest")
    return stated if re.fullmatch(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}", stated) else None


def _is_web_page(reply: Reply) -> bool:
    if reply.response.header("docker-distribution-api-version"):
        return False
    return _media_type(reply) == "text/html" and reply.body.lstrip().startswith(b"<")


class Prober:
    def __init__(self, session: Session, spec: "ProbeSpec") -> None:
        self.digest: Optional[str] = None
        self._session = session
        self._root = session.root
        self._origin = f"{self._root.scheme}://{self._root.authority}"
        self._base = self._origin + self._root.path.rstrip("/")

        self._handshake_only: bool = spec.get("handshake_only", False)
        self._needs_digest: bool = spec.get("needs_digest", False)
        self._repository: str = spec.get("repository") or ""
        self._reference: str = spec.get("reference") or "latest"
        self._namespace: Optional[str] = spec.get("namespace")
        self._platform: Optional[str] = spec.get("platform")
        if self._platform == "native":
            self._platform = go_architecture()
        username = spec.get("username") or ""
        password = spec.get("password") or ""
        self._login: Login = (username, password) if username or password else None

    def run(self) -> str:
        """Return a sentence about what worked, or raise Failure."""
        if self._handshake_only:
            self._session.handshake()
            return f"The TLS handshake with {self._root} succeeded."
        if self._repository:
            return self._ask_for_manifest()
        return self._ask_for_root()

    def _request(self, method: str, url: str) -> Reply:
        """Make a request, and make it once more if a challenge can be answered."""
        reply = self._send(method, url)
        if reply.response.status != 401:
            return reply
        if not self._login and not self._repository:
            return reply  # no access is wanted
        if reply.address.origin in self._session.authorizations:
            return reply  # ours was turned down
        if answer_challenge(self._session, reply, self._login, self._repository):
            return self._send(method, url)
        return reply

    def _send(self, method: str, url: str) -> Reply:
        for _attempt in range(_ATTEMPTS_WHEN_LIMITED):
            reply = self._session.request(method, url, _ACCEPT)
            if reply.response.status != 429:
                break
        return reply

    def _ask_for_root(self) -> str:
        reply = self._request("GET", f"{self._base}/")
        has_prefix = self._root.path.strip("/") != "v2"
        was_authorized = self._login and self._session.authorizations
        if has_prefix and was_authorized and reply.response.status == 401:
            # Harbor knows no root below a project, and refuses it to everyone. The real root can
            # judge the login.
            reply = self._request("GET", f"{self._origin}/v2/")

        status = reply.response.status
        if status == 200:
            is_registry = not _is_web_page(reply)
        elif status == 401:
            is_registry = not self._login
            if is_registry:
                require_token_service(self._session, reply)
        else:
            is_registry = status == 404 and (has_prefix or self._serves_manifests())
        if not is_registry:
            raise status_failure(reply, "http", self._login)
        return f"{self._root} answers (HTTP {status})."

    def _serves_manifests(self) -> bool:
        """Runtimes need no API root, and some front ends pass on only the paths below it."""
        url = f"{self._base}/{PROBE_REPOSITORY}/manifests/{PROBE_MARK}"
        return self._send("GET", url).is_a_registrys

    def _ask_for_manifest(self) -> str:
        separator = "@" if ":" in self._reference else ":"
        image = self._repository + separator + self._reference
        url = self._manifest_url()
        # HEAD comes first, since registries count a GET against their pull limits.
        reply = self._request("HEAD", url)
        if self._head_is_enough(reply):
            self.digest = _stated_digest(reply)
            return f"{self._root} has {image}."
        head_status = reply.response.status
        if head_status in (200, 400, 403, 404, 405, 501):
            reply = self._request("GET", url)

        status = reply.response.status
        if status == 404 or (status == 400 and _NO_SUCH_IMAGE.search(reply.body)):
            detail = f"{self._root} does not have {image} (HTTP {status})."
            is_doubtful = not reply.is_a_registrys
            raise ProbeFailure("image-not-found", "manifest", detail, is_doubtful=is_doubtful)
        manifest = json_object(reply.body)
        if status != 200 or "schemaVersion" not in manifest:
            raise status_failure(reply, "manifest", self._login)
        if head_status in (403, 404):
            detail = f"{self._root} serves {image} to GET, but answers HEAD with {head_status}."
            raise ProbeFailure("image-not-found", "manifest", detail, is_doubtful=True)
        if manifest["schemaVersion"] == 1:
            detail = f"{image} has a schema 1 manifest, which containerd 2 and Docker 26 refuse."
            raise ProbeFailure("image-format", "manifest", detail, is_doubtful=True)
        if self._platform and isinstance(manifest.get("manifests"), list):
            _check_platform(image, manifest, self._platform)
        self.digest = _stated_digest(reply) or f"sha256:{sha256(reply.body)}"
        return f"{self._root} has {image}."

    def _manifest_url(self) -> str:
        repository = quote(self._repository, safe="/")
        reference = quote(self._reference, safe=":")
        url = f"{self._base}/{repository}/manifests/{reference}"
        if self._namespace:
            url += "?ns=" + quote(self._namespace, safe="")
        return url

    def _head_is_enough(self, reply: Reply) -> bool:
        if reply.response.status != 200:
            return False
        if self._needs_digest and not _stated_digest(reply):
            return False
        if _media_type(reply) in _INDEX_TYPES:
            return not self._platform  # only its body tells which platforms an index has
        return _media_type(reply) in _IMAGE_TYPES


def _check_platform(image: str, index: Json, architecture: str) -> None:
    offered = set()
    for entry in index["manifests"]:
        platform = entry.get("platform") if isinstance(entry, dict) else None
        if not isinstance(platform, dict):
            return  # a runtime takes an entry with no platform as fit for any
        system = platform.get("os") or "linux"
        offered.add(f"{system}/{platform.get('architecture')}")
    if f"linux/{architecture}" in offered:
        return
    offered.discard("unknown/unknown")
    names = sorted(name for name in offered if re.fullmatch(r"\w{1,16}/\w{1,16}", name))
    listing = ", ".join(names[:16]) or "no platform"
    detail = f"{image} is not built for linux/{architecture}; it has {listing}."
    is_doubtful = f"linux/{_OLDER_ARCHITECTURES.get(architecture)}" in offered
    raise ProbeFailure("wrong-platform", "platform", detail, is_doubtful=is_doubtful)
