"""A stand-in for an API server, on loopback. molecule/cluster tries the same on a real one.

It has paged lists, field selectors, RBAC, versions that conflict, merge patches and evictions.
"""

import itertools
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import yaml

TOKEN = "token-of-the-stand-in"
RBAC = Path(__file__).parents[3] / "docs/rbac"
_PATH = re.compile(
    r"/(?:api/v1|apis/(?P<group>[^/]+)/v1)(?:/namespaces/(?P<namespace>[^/]+)(?=/))?"
    r"/(?P<resource>[^/]+)(?:/(?P<name>[^/]+))?(?:/(?P<subresource>[^/]+))?"
)
_VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}


class Status(Exception):
    def __init__(self, code, message, **more):
        self.code = code
        self.body = {"kind": "Status", "code": code, "message": message, **more}


def documented_rules(*names):
    """The rules of these manifests in docs/rbac, each with the namespace that it holds in."""
    rules = []
    for name in names:
        for role in yaml.safe_load((RBAC / f"{name}.yml").read_text())["items"]:
            namespace = role["metadata"].get("namespace")
            rules += [rule | {"namespace": namespace} for rule in role.get("rules", [])]
    return rules


def kube_node(name, machine, *, ready=True, control_plane=False, **info):
    """A Node for the in-memory host whose `machine` is this."""
    labels = {"node-role.kubernetes.io/control-plane": ""} if control_plane else {}
    return {
        "metadata": {"name": name, "labels": labels},
        "spec": {},
        "status": {
            "nodeInfo": {"machineID": f"id-{machine}", "bootID": f"boot-{machine}", **info},
            "addresses": [],
            "conditions": [ready_condition(ready)],
        },
    }


def ready_condition(is_ready):
    message = "kubelet is posting ready status" if is_ready else "container runtime is down"
    return {"type": "Ready", "status": str(is_ready), "message": message}


def running_pod(name, node, *, owner="ReplicaSet", namespace="shop", **spec):
    """`owner` is the kind of its controller, `Node` for a static pod, or None."""
    metadata = {"name": name, "namespace": namespace, "uid": f"uid-{name}"}
    if owner:
        metadata["ownerReferences"] = [{"kind": owner, "name": "owner", "controller": True}]
    if owner == "Node":
        metadata["annotations"] = {"kubernetes.io/config.mirror": "1"}
    return {
        "metadata": metadata,
        "spec": {"nodeName": node, **spec},
        "status": {"phase": "Running"},
    }


def merged(stored, patch):
    if not isinstance(patch, dict):
        return patch
    result = dict(stored) if isinstance(stored, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def field(item, path):
    for key in path.split("."):
        item = (item or {}).get(key)
    return item or ""


def is_selected(item, query):
    terms = re.findall(r"([\w./-]+)(!?=)=?([^,]*)", query.get("fieldSelector", ""))
    return all((field(item, path) == value) == (sign == "=") for path, sign, value in terms)


class StandInApi:
    def __init__(self, rules=None):
        """Without `rules`, everything is allowed."""
        self.rules = rules
        self.objects = {}  # by resource, and then by namespace and name
        self.requests = []  # verb, resource and name
        self.before = lambda verb, resource, name: None  # it may raise Status
        self.is_down = False
        self.budgets = {}  # by pod, the name of a budget that allows no eviction
        self.silent_nodes = set()  # their kubelets renew no Lease
        self.lock = threading.RLock()
        self._versions = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self._server.shutdown()
        self._server.server_close()

    def kubeconfig(self, path, token=TOKEN):
        config = {
            "current-context": "stand-in",
            "contexts": [{"name": "stand-in", "context": {"cluster": "one", "user": "one"}}],
            "clusters": [{"name": "one", "cluster": {"server": self.url}}],
            "users": [{"name": "one", "user": {"token": token}}],
        }
        path.write_text(yaml.safe_dump(config))
        return str(path)

    def put(self, resource, *items):
        with self.lock:
            for item in items:
                metadata = item["metadata"]
                metadata["resourceVersion"] = str(next(self._versions))
                key = (metadata.get("namespace"), metadata["name"])
                self.objects.setdefault(resource, {})[key] = item

    def get(self, resource, name, namespace=None):
        return self.objects.get(resource, {}).get((namespace, name))

    def change(self, resource, name, patch, namespace=None):
        with self.lock:
            self.put(resource, merged(self.get(resource, name, namespace), patch))

    def allows(self, verb, resource, group="", namespace="", name=""):
        return self.rules is None or any(
            verb in rule["verbs"]
            and resource in rule["resources"]
            and group in rule["apiGroups"]
            and rule["namespace"] in (None, namespace)
            and name in rule.get("resourceNames", [name])
            for rule in self.rules
        )

    def answer(self, method, target, body):
        url = urlsplit(target)
        parts = _PATH.fullmatch(url.path).groupdict()
        namespace, resource = parts["namespace"], parts["resource"]
        name = parts["name"] and unquote(parts["name"])
        verb = _VERBS.get(method) or ("get" if name else "list")
        if resource == "selfsubjectaccessreviews":
            asked = dict(body["spec"]["resourceAttributes"])
            asked["resource"] = f"{asked['resource']}/{asked.pop('subresource')}".rstrip("/")
            return {"status": {"allowed": self.allows(**asked)}}

        full_resource = "/".join(filter(None, (resource, parts["subresource"])))
        self.requests.append((verb, full_resource, name))
        self.before(verb, full_resource, name)
        if not self.allows(verb, full_resource, parts["group"] or "", namespace or "", name or ""):
            raise Status(403, f'{resource} is forbidden: User "test" cannot {verb} {full_resource}')
        with self.lock:
            if verb == "list":
                return self._page(resource, namespace, dict(parse_qsl(url.query)))
            if namespace == "kube-node-lease":
                return {"spec": {"renewTime": 0 if name in self.silent_nodes else time.time()}}
            return self._one(verb, resource, namespace, name, body)

    def _page(self, resource, namespace, query):
        start = int(query.get("continue", 0))
        end = start + int(query["limit"])
        stored = self.objects.get(resource, {})
        items = [
            item
            for (its_namespace, _name), item in itertools.islice(stored.items(), start, end)
            if namespace in (None, its_namespace) and is_selected(item, query)
        ]
        return {"metadata": {"continue": str(end) if end < len(stored) else ""}, "items": items}

    def _one(self, verb, resource, namespace, name, body):
        if not name:
            if self.get(resource, body["metadata"]["name"], namespace):
                raise Status(409, "already exists")
            self.put(resource, merged(body, {"metadata": {"namespace": namespace}}))
            return body
        stored = self.get(resource, name, namespace)
        if stored is None:
            raise Status(404, f'{resource} "{name}" not found')
        if verb == "get":
            return stored
        if verb == "create":
            return self._evict(namespace, name)
        if body["metadata"]["resourceVersion"] != stored["metadata"]["resourceVersion"]:
            raise Status(409, "the object has been modified")
        self.put(resource, merged(stored, body) if verb == "patch" else body)
        return self.get(resource, name, namespace)

    def _evict(self, namespace, name):
        if name in self.budgets:
            cause = {"message": f"The disruption budget {self.budgets[name]} needs 1 healthy pods"}
            raise Status(429, "Cannot evict pod.", details={"causes": [cause]})
        if self.get("pods", name, namespace)["spec"].get("terminationGracePeriodSeconds"):
            self.change("pods", name, {"metadata": {"deletionTimestamp": "soon"}}, namespace)
        else:
            del self.objects["pods"][namespace, name]
        return {"kind": "Status", "status": "Success"}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        api = self.server.api
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if api.is_down:
            return
        try:
            if self.headers.get("Authorization") != f"Bearer {TOKEN}":
                raise Status(401, "Unauthorized")
            code, reply = 200, api.answer(self.command, self.path, json.loads(content or "null"))
        except Status as status:
            code, reply = status.code, status.body
        encoded = json.dumps(reply).encode()
        self.send_response(code)
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    do_GET = do_POST = do_PUT = do_PATCH = respond

    def log_message(self, *arguments):
        pass
