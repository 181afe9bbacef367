"""Pods, events and secrets as an API server has them, and a node whose registry wants a login."""

import base64
import json

from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster.pull_secrets import secret_from
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core import keyrings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.cluster_facts import ClusterFacts
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.stuck_pods import (
    NodePods,
    StuckPods,
)

from tests.unit.diagnosis.support import CERTS, CONFIG, USES_HOSTS, ca
from tests.unit.planning.fake_node import FakeNode, daemon

IMAGE = "basic.test/app:1"
PASSWORD = "right-Otter5-flint"
CA = ca(100).decode()
TRUSTING = {f"{CERTS}/basic.test/ca.crt": CA}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret_object(name, auths, namespace="shop"):
    return {
        "metadata": {"name": name, "namespace": namespace},
        "type": "kubernetes.io/dockerconfigjson",
        "data": {".dockerconfigjson": encoded(json.dumps({"auths": auths}))},
    }


def login(password=PASSWORD):
    return {"username": "alice", "password": password}


def secret(name="regcred", password=PASSWORD, key="basic.test"):
    return secret_from(f"shop/{name}", secret_object(name, {key: login(password)}))


def flawed(flaw, detail="x"):
    return keyrings.PullSecret(f"shop/{flaw}", flaw=flaw, detail=detail)


def stuck(name, *secrets, image=IMAGE, wait="pull", words=""):
    keyring = keyrings.keyring_for(keyrings.repository_of(image), secrets)
    names = tuple(each.name for each in secrets)
    return StuckPods(wait, "ErrImagePull", (f"shop/{name}",), image, names, words, keyring)


def cluster(*groups, is_narrowed=False, **facts):
    return ClusterFacts("node-1", pods=NodePods(groups, is_narrowed), **facts)


def passwords_in(sent):
    first = sent.get("password") or sent.get("login", {}).get("password")
    more = [each["password"] for each in sent.get("more_logins", {}).get("stored", [])]
    return [first, *more] if first else more


def registry(spec):
    """basic.test has a private CA, plain.test speaks HTTP, and both want a login for an image."""
    scheme, _empty, host = spec["url"].split("/")[:3]
    if host == "plain.test:5000" and scheme == "https:":
        return "http-registry"
    if host == "basic.test" and not spec.get("ca") and spec.get("verify", True):
        return "untrusted-ca"
    if host == "mirror.test":
        return "image-not-found"
    wants_login = host in ("basic.test", "plain.test:5000") and spec.get("repository")
    if wants_login and PASSWORD not in passwords_in(spec):
        return {"code": "unauthorized", "lacks_login": not passwords_in(spec), "status": 401}
    return "image-not-found" if spec.get("reference") == "never" else None


def node(files=TRUSTING, log=()):
    """Its daemon answers as the registry does to a pull with the CA that the node has then."""

    def reach(question):
        name = question["registry"]
        spec = {
            **question,
            "url": f"https://{name}/v2",
            "ca": f"{CERTS}/{name}/ca.crt" in fake.files,
        }
        if not passwords_in(question) and PASSWORD in fake.text(CONFIG):
            spec["password"] = PASSWORD
        outcome = registry(spec) or "image-not-found"
        code = outcome["code"] if isinstance(outcome, dict) else outcome
        answered = code in ("unauthorized", "image-not-found")
        return {"containerd.service": {"answered": answered, "code": code, "error": code}}

    daemons = [
        daemon("containerd", "1.7.24"),
        daemon("kubelet", "1.34.3", live={"health_port": 10248}),
    ]
    answers = {"reach": reach, "log": lambda question: {"kubelet.service": list(log)}}
    fake = FakeNode(*daemons, files={CONFIG: USES_HOSTS, **files}, probe=registry, answers=answers)
    return fake


def pod(name, node="node-1", reason="ImagePullBackOff", image=IMAGE, secrets=(), **more):
    """`more` has `namespace`, `owner`, `phase`, `message` and `kind`, as in `initContainer`."""
    kind = more.get("kind", "container")
    metadata = {"name": name, "namespace": more.get("namespace", "shop"), "uid": f"uid-{name}"}
    if "owner" in more:
        metadata["ownerReferences"] = [{"uid": f"uid-{more['owner']}"}]
    state = {"waiting": {"reason": reason, "message": more.get("message", "")}}
    return {
        "metadata": metadata,
        "spec": {
            "nodeName": node,
            f"{kind}s": [{"name": "app", "image": image}],
            "imagePullSecrets": [{"name": each} for each in secrets],
        },
        "status": {
            "phase": more.get("phase", "Pending" if reason else "Running"),
            f"{kind}Statuses": [
                {"name": "app", "image": "old:1", "state": state if reason else {"running": {}}}
            ],
        },
    }


def event(name, reason, message, minute=0, uid=None):
    return {
        "metadata": {"name": f"{name}.{reason}.{minute}", "namespace": "shop"},
        "involvedObject": {"kind": "Pod", "name": name, "uid": uid or f"uid-{name}"},
        "type": "Warning",
        "reason": reason,
        "message": message,
        "lastTimestamp": f"2026-01-01T00:{minute:02}:00Z",
    }
