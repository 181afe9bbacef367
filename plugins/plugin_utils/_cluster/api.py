"""Requests to the API server, as plain JSON. Whatever goes wrong is a refusal with its way out."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from urllib.parse import quote, urlencode

from ...module_utils import _limits as limits
from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Refusal
from .client import Client, NoReply, Untrusted
from .kubeconfig import Credentials

PAGE = 250  # objects
GRANT = "Grant it. docs/reference/cluster.md has the least roles that each job needs."
_RETRY_SECONDS = 3
_LONGEST_REASON = 400
_WITHOUT = "To work on the nodes without the cluster, give `-e nodemend_cluster=false`."


class ApiRefusal(Refusal):
    def __init__(self, message: str, fix: str, status: int = 0, body: Json | None = None) -> None:
        self.status = status
        self.body = body or {}
        self.reason = _reason_in(self.body)
        super().__init__(Code.CLUSTER_API, message, fix, self.reason)


class Outage(ApiRefusal):
    """It may pass."""


class Throttled(Outage):
    """The server is busy, or a disruption budget allows no eviction now."""


class Forbidden(ApiRefusal):
    pass


class NotFound(ApiRefusal):
    pass


class Conflict(ApiRefusal):
    """Someone else has written the object since it was read."""


# An API server that has just started forbids whatever it has not yet read the roles for. So a wait
# for something that was seen to be allowed goes on through that too.
MAY_PASS = (Outage, Forbidden)


def path_of(collection: str, name: str) -> str:
    return f"{collection}/{quote(name, safe='')}"


class Api:
    def __init__(self, credentials: Credentials, timeout: int) -> None:
        self.server = credentials.server
        self._client = Client(credentials, timeout)

    def get(self, path: str, **query: str) -> Json:
        """Read an object. An outage is given a few seconds to pass."""
        give_up = time.monotonic() + _RETRY_SECONDS
        while True:
            try:
                return self.send("GET", path, None, **query)
            except Outage:
                if time.monotonic() > give_up:
                    raise
            time.sleep(1)

    def find(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except NotFound:
            return None

    def items(self, path: str, **query: str) -> Iterator[Json]:
        """Yield the objects of a list, of which one page at a time is in memory."""
        query = {**query, "limit": str(PAGE)}
        for _page in range(limits.API_PAGES.most):
            try:
                listed = self.get(path, **query)
            except ApiRefusal as refusal:
                # A token that has expired comes back with one for the rest of a newer list.
                if refusal.status != 410 or not _next_page(refusal.body):
                    raise
                listed = refusal.body
            yield from listed.pop("items", None) or []
            query["continue"] = _next_page(listed)
            if not query["continue"]:
                return
        message = f"The cluster's list {path} goes on after the limit of {limits.API_PAGES}."
        raise ApiRefusal(message, _WITHOUT)

    def send(self, method: str, path: str, body: Json | None, **query: str) -> Json:
        """Make one request. A PATCH is a JSON merge patch."""
        target = f"{path}?{urlencode(query)}" if query else path
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        text = None if body is None else json.dumps(body)
        try:
            status, content = self._client.request(method, target, text, content_type)
        except Untrusted as error:
            message = f"The API server {self.server} has a certificate that does not verify."
            fix = "Check that the kubeconfig is this cluster's, and has its CA."
            raise ApiRefusal(message, fix, body={"message": str(error)}) from None
        except NoReply as error:
            message = f"The API server {self.server} does not answer."
            fix = f"Run again when the controller can reach it. {_WITHOUT}"
            raise Outage(message, fix, body={"message": str(error)}) from None

        if len(content) > limits.API_REPLY.most:
            message = f"A reply of the API server is larger than the {limits.API_REPLY} limit."
            raise ApiRefusal(message, _WITHOUT)
        reply = _object_in(content)
        if 200 <= status < 300 and reply is not None:
            return reply
        raise self._refusal(status, reply or {})

    def _refusal(self, status: int, body: Json) -> ApiRefusal:
        server = f"The API server {self.server}"
        if status == 401:
            fix = "Log in to the cluster again, or renew the token or the certificate."
            return ApiRefusal(f"{server} does not accept the credentials.", fix, status, body)
        if status == 403:
            return Forbidden(
                f"{server} forbids a request that this job needs.", GRANT, status, body
            )
        if status == 404:
            fix = "Check that the address is that of the cluster's API server."
            return NotFound(f"{server} does not have what was asked for.", fix, status, body)
        if status == 409:
            message = f"{server} refused a write, since someone else wrote first."
            return Conflict(message, "Run again.", status, body)
        if status == 429 or status >= 500:
            kind = Throttled if status == 429 else Outage
            fix = f"Run again when it is healthy. {_WITHOUT}"
            return kind(f"{server} fails with the status {status}.", fix, status, body)
        if body.get("kind") == "Status":
            return ApiRefusal(f"{server} refused a request.", _WITHOUT, status, body)
        message = f"{self.server} does not answer as an API server does (status {status})."
        return ApiRefusal(message, "Check the address, and any proxy on the way.", status)


def _object_in(content: bytes) -> Json | None:
    try:
        reply = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return reply if isinstance(reply, dict) else None


def _next_page(listed: Json) -> str:
    return str(listed.get("metadata", {}).get("continue") or "")


def _reason_in(status: Json) -> str:
    """Return the server's own words. For an eviction, the causes name the budget."""
    causes = (status.get("details") or {}).get("causes") or []
    words = [status.get("message"), *(cause.get("message") for cause in causes)]
    return " ".join(dict.fromkeys(str(text) for text in words if text))[:_LONGEST_REASON]
