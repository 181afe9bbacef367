"""A stand-in for AWX's API: its URLs and methods, and a server for them."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from . import credentials, launches
from .errors import Rejected, require
from .kinds import KINDS, TEMPLATE_KINDS, Json
from .store import Store
from .surveys import check_survey

Reply = tuple[int, Json | None]

_URL = re.compile(r"/api/v2/(?P<kind>\w+)/(?:(?P<id>\d+)/(?:(?P<below>\w+)/)?)?")
_PAGE_SIZE = 25
_APPROVALS = "workflow_approval_templates"


class Api(Store):
    url: str

    def __init__(self, project_folder: Path) -> None:
        super().__init__(project_folder)
        self.writes: list[str] = []  # each request that may have changed something
        self.launched: list[launches.Launch] = []

    def launch(self, template: str, **request: object) -> launches.Launch:
        number = self.named("job_templates", template)["id"]
        self.answer("POST", f"/api/v2/job_templates/{number}/launch/", request)
        return self.launched[-1]

    def answer(self, method: str, url: str, body: Json) -> Reply:
        """Return the status and the reply, or raise Rejected."""
        if method != "GET":
            self.writes.append(f"{method} {url}")
        match = _URL.fullmatch(urlsplit(url).path)
        if match is None:
            raise Rejected("There is no such URL.", HTTPStatus.NOT_FOUND)
        kind, below = match["kind"], match["below"]
        if match["id"] is None:
            return self._answer_for_list(method, url, kind, body)

        items = self.find(kind, id=int(match["id"]))
        exists = items and (below is None or below in KINDS[kind].below)
        require(exists, "There is no such URL.", HTTPStatus.NOT_FOUND)
        if below:
            return self._answer_below(method, url, items[0], below, body)
        _allow(method, "PATCH")
        if method == "PATCH":
            self.update(items[0], body)
        return HTTPStatus.OK, self._shown(items[0])

    def _answer_for_list(self, method: str, url: str, kind: str, body: Json) -> Reply:
        if kind == "unified_job_templates":
            _allow(method)
            return self._page(url, [item for each in TEMPLATE_KINDS for item in self.find(each)])
        require(kind in KINDS and kind != _APPROVALS, "There is no such URL.", HTTPStatus.NOT_FOUND)
        _allow(method, "POST")
        if method == "POST":
            return HTTPStatus.CREATED, self._shown(self.create(kind, **body))
        return self._page(url, self.find(kind))

    def _answer_below(self, method: str, url: str, item: Json, word: str, body: Json) -> Reply:
        _allow(method, "POST")
        if word == "survey_spec":
            if method == "GET":
                return HTTPStatus.OK, self.surveys[item["id"]]
            check_survey(body)
            self.surveys[item["id"]] = body
            return HTTPStatus.OK, None
        if word in ("launch", "create_approval_template") and method == "GET":
            return HTTPStatus.OK, {}
        if word == "launch":
            self.launched.append(launches.launch(self, item, body))
            return HTTPStatus.CREATED, {"ignored_fields": self.launched[-1].ignored_fields}
        if word == "create_approval_template":
            approval = self.create(_APPROVALS, **body)
            item["unified_job_template"] = approval["id"]
            return HTTPStatus.CREATED, self._shown(approval)

        if method == "GET":
            return self._page(url, self.related(item, word))
        if "disassociate" in body:
            self.detach(item, word, body.get("id"))
        else:
            self.attach(item, word, body.get("id"))
        return HTTPStatus.NO_CONTENT, None

    def _page(self, url: str, items: list[Json]) -> Reply:
        address = urlsplit(url)
        query = dict(parse_qsl(address.query))
        number = int(query.pop("page", 1))
        found = [item for item in items if self._passes(item, query)]
        end = number * _PAGE_SIZE
        following = f"{address.path}?{urlencode({**query, 'page': number + 1})}"
        return HTTPStatus.OK, {
            "count": len(found),
            "next": following if end < len(found) else None,
            "results": [self._shown(item) for item in found[end - _PAGE_SIZE : end]],
        }

    def _passes(self, item: Json, query: dict[str, str]) -> bool:
        """It must match every filter, but only one of those that start with `or__`."""
        matches = {key: self._matches(item, key, text) for key, text in query.items()}
        alternatives = [matches.pop(key) for key in query if key.startswith("or__")]
        return all(matches.values()) and (any(alternatives) or not alternatives)

    def _matches(self, item: Json, key: str, text: str) -> bool:
        name, _, rest = key.removeprefix("or__").partition("__")
        require(name in item, f"There is no field {name} to filter by.")
        if rest == "startswith":
            return str(item[name]).startswith(text)
        if rest:
            require(name in KINDS[self.kinds[item["id"]]].references, f"{key} is not a filter.")
            return item[name] is not None and self._matches(self.objects[item[name]], rest, text)
        return str(item[name]) == text

    def _url_of(self, number: int) -> str:
        return f"/api/v2/{self.kinds[number]}/{number}/"

    def _shown(self, item: Json) -> Json:
        kind = KINDS[self.kinds[item["id"]]]
        url = self._url_of(item["id"])
        related = {word: f"{url}{word}/" for word in kind.below}
        related |= {key: self._url_of(item[key]) for key in kind.references if item[key]}
        shown = {**item, "type": kind.type, "url": url, "related": related, "summary_fields": {}}
        if kind.type == "project":
            shown["scm_revision"] = ""
        elif kind.type == "credential":
            credential_type = self.objects[item["credential_type"]]
            shown["inputs"] = credentials.shown_inputs(item["inputs"], credential_type)
        elif kind.type == "job_template":
            attached = self.related(item, "credentials")
            brief = [{"id": each["id"], "name": each["name"]} for each in attached]
            shown["summary_fields"] = {"credentials": brief}
        return shown


def _allow(method: str, *writing: str) -> None:
    """AWX also takes PUT and DELETE in places, which nothing of ours sends."""
    is_allowed = method == "GET" or method in writing
    require(is_allowed, f"{method} is not allowed here.", HTTPStatus.METHOD_NOT_ALLOWED)


@contextmanager
def serve(api: Api) -> Iterator[None]:
    """Serve the stand-in on loopback, at `api.url`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            length = int(self.headers.get("Content-Length", 0))
            body = json.loads(self.rfile.read(length) or "{}")
            try:
                require("Authorization" in self.headers, "Log in.", HTTPStatus.UNAUTHORIZED)
                status, reply = api.answer(self.command, self.path, body)
            except Rejected as rejected:
                status, reply = rejected.status, {"error": rejected.reason}
            self.send_response(status)
            self.end_headers()
            if reply is not None:
                self.wfile.write(json.dumps(reply).encode())

        do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        api.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
