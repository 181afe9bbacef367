"""Walk one registry endpoint as a Go runtime would, and name the first thing that stops a pull."""

import base64
import hashlib
import re
import time
from typing import Any, Dict, Optional

from .._clients.http1 import quote
from .._clients.wire import json_object
from .._probe_rules import go_architecture
from .address import Address
from .failure import Failure
from .login import Login, answer_challenge, status_failure
from .session import Reply, Session

_INDEX_TYPES = ("application/vnd.docker.distribution.manifest.list.v2+json", "application/vnd.oci.image.index.v1+json")
_IMAGE_TYPES = ("application/vnd.docker.distribution.manifest.v2+json", "application/vnd.oci.image.manifest.v1+json")
_ACCEPT = ", ".join((*_INDEX_TYPES, *_IMAGE_TYPES, "*/*"))


def probe(spec: Dict[str, Any], env: Dict[str, str], timeout: float = 15) -> Dict[str, Any]:
    """Never raises, ends within `timeout`, and may be called from many threads.

    `spec` holds `url`, the API root, and optionally `verify`, `ca`, `client`, `username`, `password`, `headers`,
    `repository`, `reference`, `namespace`, `platform`, `needs_digest`, `handshake_only` and `without_roots`. `env` is
    the runtime's environment. The result's `code` is None on success, and its `digest` is the image's if it is stated
    or needed. Its `host` is the one that `certificates` came from, which after a failure may be a token service or a
    redirect.
    """
    url = str(spec.get("url", ""))
    result: Dict[str, Any] = dict.fromkeys(("code", "step", "status", "proxy", "host", "digest"))
    session: Optional[Session] = None
    certificates = []
    try:
        session = Session(_root(url), spec, env, timeout)
        walk = _Walk(session, spec)
        result.update(detail=walk.run(), digest=walk.digest)
    except Failure as failure:
        result.update(code=failure.code, step=failure.step, detail=failure.detail)
        certificates = failure.certificates
    except Exception as error:  # One odd endpoint must not end a whole run. The error's text could hold a secret.
        result.update(code="unreachable", step="http", detail=f"The probe failed with {type(error).__name__}.")
    if session:
        result.update(status=session.status, host=session.host if certificates else session.root.host)
        certificates = certificates or session.certificates
        if session.proxy:
            result["proxy"] = f"{session.proxy.scheme}://{session.proxy.authority}"
    result["url"] = re.sub(r"(?<=://)[^/]*@", "", url, count=1)
    result["certificates"] = [base64.b64encode(der).decode() for der in certificates]
    result["now"] = int(time.time())
    return result


def _root(url: str) -> Address:
    try:
        return Address(url)
    except ValueError:
        raise Failure("unreachable", "http", "The endpoint's address is not a usable URL.") from None


def _media_type(reply: Reply) -> str:
    return reply.response.header("content-type").partition(";")[0].strip().lower()


def _stated_digest(reply: Reply) -> Optional[str]:
    stated = reply.response.header("docker-content-digest")
    return stated if re.fullmatch(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}", stated) else None


class _Walk:
    def __init__(self, session: Session, spec: Dict[str, Any]) -> None:
        self._session = session
        self._spec = spec
        self._root = session.root
        self._base = f"{self._root.scheme}://{self._root.authority}{self._root.path.rstrip('/')}"
        self._repository: str = spec.get("repository") or ""
        self.digest: Optional[str] = None
        self._login: Login = None
        if spec.get("username") or spec.get("password"):
            self._login = (spec.get("username") or "", spec.get("password") or "")

    def run(self) -> str:
        if self._spec.get("handshake_only"):
            self._session.handshake()
            return f"The TLS handshake with {self._root} succeeded."
        return self._ask_for_manifest() if self._repository else self._ask_for_root()

    def _request(self, method: str, url: str) -> Reply:
        reply = self._session.request(method, url, _ACCEPT)
        wants_access = self._login or self._repository
        if reply.response.status != 401 or not wants_access or reply.address.origin in self._session.authorizations:
            return reply
        if answer_challenge(self._session, reply, self._login, self._repository):
            return self._session.request(method, url, _ACCEPT)
        return reply

    def _ask_for_root(self) -> str:
        reply = self._request("GET", f"{self._base}/")
        status = reply.response.status
        prefixed = self._root.path.strip("/") != "v2"
        if prefixed and status == 401 and self._login and self._session.authorizations:
            # Harbor knows no root below a project, and refuses it to everyone. The real root can judge the login.
            reply = self._request("GET", f"{self._root.scheme}://{self._root.authority}/v2/")
            status = reply.response.status
        is_web_page = _media_type(reply) == "text/html" and not reply.response.header("docker-distribution-api-version")
        if (
            (status == 200 and not (is_web_page and reply.body.lstrip().startswith(b"<")))
            or (status == 401 and not self._login)
            or (status == 404 and prefixed)
        ):
            return f"{self._root} answers (HTTP {status})."
        raise status_failure(reply, "http", self._login)

    def _ask_for_manifest(self) -> str:
        reference, platform = self._spec.get("reference") or "latest", self._spec.get("platform")
        platform = go_architecture() if platform == "native" else platform
        image = self._repository + ("@" if ":" in reference else ":") + reference
        url = f"{self._base}/{quote(self._repository, '/')}/manifests/{quote(reference, ':')}"
        if self._spec.get("namespace"):
            url += "?ns=" + quote(self._spec["namespace"])
        # HEAD comes first, since registries count a GET against their pull limits.
        reply = self._request("HEAD", url)
        status = reply.response.status
        enough = _IMAGE_TYPES if platform else _IMAGE_TYPES + _INDEX_TYPES
        lacks_digest = self._spec.get("needs_digest") and not _stated_digest(reply)
        if status == 200 and _media_type(reply) in enough and not lacks_digest:
            self.digest = _stated_digest(reply)
            return f"{self._root} has {image}."
        if status in (200, 400, 405, 501):
            reply = self._request("GET", url)
            status = reply.response.status
        if status == 404 or (status == 400 and re.search(rb"(NAME|TAG|DIGEST|MANIFEST)_(INVALID|UNKNOWN)", reply.body)):
            raise Failure("image-not-found", "manifest", f"{self._root} does not have {image} (HTTP {status}).")
        manifest = json_object(reply.body)
        if status != 200 or "schemaVersion" not in manifest:
            raise status_failure(reply, "manifest", self._login)
        if platform and isinstance(manifest.get("manifests"), list):
            _check_platform(image, manifest, platform)
        self.digest = _stated_digest(reply) or f"sha256:{hashlib.sha256(reply.body).hexdigest()}"
        return f"{self._root} has {image}."


def _check_platform(image: str, index: Dict[str, Any], architecture: str) -> None:
    offered = set()
    for entry in index["manifests"]:
        platform = entry.get("platform") if isinstance(entry, dict) else None
        if not isinstance(platform, dict):
            return  # A runtime takes an entry with no platform as fit for any.
        offered.add(f"{platform.get('os') or 'linux'}/{platform.get('architecture')}")
    if f"linux/{architecture}" not in offered:
        names = sorted(name for name in offered - {"unknown/unknown"} if re.fullmatch(r"\w{1,16}/\w{1,16}", name))
        detail = f"{image} is not built for linux/{architecture}; it has {', '.join(names[:16]) or 'no platform'}."
        raise Failure("wrong-platform", "platform", detail)
