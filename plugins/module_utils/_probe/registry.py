"""Asking one registry endpoint as a Go runtime would, and naming what first stops a pull."""

import base64
import re
import time
from typing import TYPE_CHECKING, Dict, List, Optional
from urllib.parse import quote

from .._clients.wire import json_object
from .._files import Json, sha256
from .._probe_rules import go_architecture
from .address import Address
from .failure import ProbeFailure
from .login import Login, answer_challenge, status_failure
from .session import Reply, Session

if TYPE_CHECKING:
    from .._protocol.probes import ProbeResult, ProbeSpec

_INDEX_TYPES = (
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.index.v1+json",
)
_IMAGE_TYPES = (
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
)
_ACCEPT = ", ".join((*_INDEX_TYPES, *_IMAGE_TYPES, "*/*"))
_NO_SUCH_IMAGE = re.compile(rb"(NAME|TAG|DIGEST|MANIFEST)_(INVALID|UNKNOWN)")


def probe(spec: "ProbeSpec", env: Dict[str, str], timeout: float = 15) -> "ProbeResult":
    """Probe an endpoint with a runtime's environment.

    This never raises, ends within `timeout`, and may be called from many threads.
    """
    result: "ProbeResult" = {
        "url": re.sub(r"(?<=://)[^/]*@", "", spec["url"], count=1),
        "code": None,
        "step": None,
        "detail": "",
        "status": None,
        "proxy": None,
        "host": None,
        "certificates": [],
        "digest": None,
        "now": 0,
    }
    session: Optional[Session] = None
    certificates: List[bytes] = []
    try:
        session = Session(_root(spec["url"]), spec, env, timeout)
        prober = _Prober(session, spec)
        result["detail"] = prober.run()
        result["digest"] = prober.digest
    except ProbeFailure as failure:
        result["code"] = failure.code
        result["step"] = failure.step
        result["detail"] = failure.detail
        certificates = failure.certificates
    except Exception as error:
        # One odd endpoint must not end a whole run. The error's text could hold a secret.
        result["code"] = "unreachable"
        result["step"] = "http"
        result["detail"] = f"The probe failed with {type(error).__name__}."

    if session:
        result["status"] = session.status
        if certificates:
            result["host"] = session.host
        else:
            result["host"] = session.root.host
            certificates = session.certificates
        if session.proxy:
            result["proxy"] = f"{session.proxy.scheme}://{session.proxy.authority}"
    result["certificates"] = [base64.b64encode(der).decode() for der in certificates]
    result["now"] = int(time.time())
    return result


def _root(url: str) -> Address:
    try:
        return Address(url)
    except ValueError:
        detail = "The endpoint's address is not a usable URL."
        raise ProbeFailure("unreachable", "http", detail) from None


def _media_type(reply: Reply) -> str:
    return reply.response.header("content-type").partition(";")[0].strip().lower()


def _stated_digest(reply: Reply) -> Optional[str]:
    stated = reply.response.header("docker-content-digest")
    return stated if re.fullmatch(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}", stated) else None


def _is_web_page(reply: Reply) -> bool:
    if reply.response.header("docker-distribution-api-version"):
        return False
    return _media_type(reply) == "text/html" and reply.body.lstrip().startswith(b"<")


class _Prober:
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
        reply = self._session.request(method, url, _ACCEPT)
        if reply.response.status != 401:
            return reply
        if not self._login and not self._repository:
            return reply  # no access is wanted
        if reply.address.origin in self._session.authorizations:
            return reply  # ours was turned down
        if answer_challenge(self._session, reply, self._login, self._repository):
            return self._session.request(method, url, _ACCEPT)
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
        else:
            is_registry = status == 404 and has_prefix
        if not is_registry:
            raise status_failure(reply, "http", self._login)
        return f"{self._root} answers (HTTP {status})."

    def _ask_for_manifest(self) -> str:
        separator = "@" if ":" in self._reference else ":"
        image = self._repository + separator + self._reference
        url = self._manifest_url()
        # HEAD comes first, since registries count a GET against their pull limits.
        reply = self._request("HEAD", url)
        if self._head_is_enough(reply):
            self.digest = _stated_digest(reply)
            return f"{self._root} has {image}."
        if reply.response.status in (200, 400, 405, 501):
            reply = self._request("GET", url)

        status = reply.response.status
        if status == 404 or (status == 400 and _NO_SUCH_IMAGE.search(reply.body)):
            detail = f"{self._root} does not have {image} (HTTP {status})."
            raise ProbeFailure("image-not-found", "manifest", detail)
        manifest = json_object(reply.body)
        if status != 200 or "schemaVersion" not in manifest:
            raise status_failure(reply, "manifest", self._login)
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
    raise ProbeFailure("wrong-platform", "platform", detail)
