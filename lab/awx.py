"""What can be had of AWX: its collection, a stand-in for its API, and its way of running jobs."""

from __future__ import annotations

import hashlib
import json
import sys
import tempfile
import threading
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import yaml

from . import control, host, network
from .node import Node

Json = dict[str, Any]


def collections_path() -> Path:
    """Return a folder with the real awx.awx, taken on first use from the `ansible` package."""
    lock = host.REPOSITORY / "tests/requirements-awx.txt"
    folder = host.CACHE / f"awx-{hashlib.sha256(lock.read_bytes()).hexdigest()[:12]}"
    with host.locked("awx"), tempfile.TemporaryDirectory() as downloads:
        if not (folder / ".complete").exists():
            host.say(f"taking awx.awx from the package in {lock.name} into {folder}")
            download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
            host.run([*download, "--dest", downloads, "--requirement", lock], timeout=900)
            [path] = Path(downloads).glob("*.whl")
            with zipfile.ZipFile(path) as wheel:
                members = [name for name in wheel.namelist() if "ansible_collections/awx/" in name]
                wheel.extractall(folder, members)
            (folder / ".complete").touch()
    return folder


class Api:
    """A stand-in for AWX's API. It stores what it is sent, and validates nothing."""

    url: str

    def __init__(self) -> None:
        self.objects: dict[int, Json] = {}
        # Surveys, and the ids of related objects, by an object's id and the last word of the URL.
        self.related: dict[tuple[int, str], Any] = {}

    def add(self, kind: str, **fields: Any) -> Json:
        number = len(self.objects) + 1
        url = f"/api/v2/{kind}/{number}/"
        self.objects[number] = {
            **fields,
            "id": number,
            "kind": kind,
            "type": kind.removesuffix("s"),
            "url": url,
            "scm_revision": "",
            "summary_fields": {},
            "related": {"survey_spec": f"{url}survey_spec/"},
        }
        return self.objects[number]

    def find(self, kind: str, **wanted: object) -> list[Json]:
        wanted["kind"] = kind.removeprefix("unified_")
        return [item for item in self.objects.values() if _matches(item, wanted)]

    def answer(self, method: str, url: str, body: Json) -> tuple[int, Any]:
        """Return the status and the reply for /api/v2/KIND/, KIND/ID/ or KIND/ID/RELATION/."""
        address = urlsplit(url)
        kind, *below = address.path.removeprefix("/api/v2/").strip("/").split("/")
        if not below:
            if method == "POST":
                return 201, self.add(kind, **body)
            return 200, _page(self.find(kind, **dict(parse_qsl(address.query))))
        item = self.objects[int(below[0])]
        if len(below) == 1:
            item.update(body)
            return 200, item
        return self._answer_relation(method, item, below[1], body)

    def _answer_relation(self, method: str, item: Json, name: str, body: Json) -> tuple[int, Any]:
        key = (item["id"], name)
        if name == "create_approval_template":
            approval = self.add("workflow_approval_templates", **body)
            item["unified_job_template"] = approval["id"]
            item["related"]["unified_job_template"] = approval["url"]
            return 201, approval
        if name == "survey_spec":
            self.related[key] = body or self.related.get(key, {})
            return 200, self.related[key]
        if method == "POST":
            self.related.setdefault(key, []).append(body["id"])
            return 204, None
        return 200, _page([self.objects[number] for number in self.related.get(key, [])])


def _matches(item: Json, wanted: Mapping[str, object]) -> bool:
    # A query string has only text.
    return all(str(item.get(key)) == str(value) for key, value in wanted.items())


def _page(results: list[Json]) -> Json:
    return {"count": len(results), "next": None, "results": results}


@contextmanager
def api() -> Iterator[Api]:
    """Serve an empty stand-in on loopback."""
    store = Api()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            length = int(self.headers.get("Content-Length", 0))
            body = json.loads(self.rfile.read(length) or "{}")
            status, reply = store.answer(self.command, self.path, body)
            self.send_response(status)
            self.end_headers()
            if reply is not None:
                self.wfile.write(json.dumps(reply).encode())

        do_POST = do_PATCH = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        store.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield store
        finally:
            server.shutdown()


@dataclass(frozen=True)
class Job:
    status: str
    output: str = field(repr=False)
    # What AWX would store: every event, and the artifacts of the last one.
    events: str = field(repr=False)
    artifacts: Json


class _Unsafe(yaml.SafeDumper):
    """AWX marks every string of a job's extra variables, keys included."""


def _represent_unsafe(dumper: _Unsafe, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("!unsafe", text)


_Unsafe.add_representer(str, _represent_unsafe)


def launch(
    project: Path,
    playbook: str,
    nodes: Iterable[Node],
    answers: Mapping[str, object],
    env: Mapping[str, str] | None = None,
    check: bool = False,
) -> Job:
    """Run a job by ansible-runner, with the options that our templates set."""
    folder = Path(tempfile.mkdtemp(prefix="job-", dir=network.FOLDER))
    (folder / "answers.yml").write_text(yaml.dump(dict(answers), Dumper=_Unsafe))
    inventory = control.write_inventory(folder / "inventory.json", nodes)
    options = f"--become --diff -e @{folder}/answers.yml"
    if check:
        options += " --check"
    command = [
        "ansible-runner",
        "run",
        folder,
        "--ident=job",
        f"--project-dir={project}",
        f"--playbook={playbook}",
        f"--inventory={inventory}",
        f"--cmdline={options}",
    ]
    output = control.run_command(command, env or {}, folder).stdout
    print(output)  # pytest shows it if the test fails
    events = [path.read_text() for path in folder.glob("artifacts/job/job_events/*.json")]
    status = (folder / "artifacts/job/status").read_text()
    return Job(status, output, "\n".join(events), _artifacts(events))


def _artifacts(events: list[str]) -> Json:
    for text in events:
        event = json.loads(text)
        if event["event"] == "playbook_on_stats":
            return dict(event["event_data"]["artifact_data"])
    return {}
