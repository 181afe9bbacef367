"""Diagnosis of an in-memory node, with registries that answer by a table."""

from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import diagnose as playbook

from tests.unit.planning.fake_node import FakeNode, daemon, fields

NAME = "registry.test:5000"
IMAGE = f"{NAME}/app:1"
CONFIG = "/etc/containerd/config.toml"
CERTS = "/etc/containerd/certs.d"
DAEMON_JSON = "/etc/docker/daemon.json"
CRI = 'plugins."io.containerd.grpc.v1.cri"'
USES_HOSTS = f'version = 2\n[{CRI}.registry]\nconfig_path = "{CERTS}"\n'
HTTP_HOSTS = f'server = "http://{NAME}"\n[host."http://{NAME}"]\n'
HTTP_ERROR = "http: server gave HTTP response to HTTPS client"
FIX = "ansible-playbook -i inventory playbooks/"


def mirror(name, endpoint, table=CRI):
    return f'[{table}.registry.mirrors."{name}"]\nendpoint = ["{endpoint}"]\n'


def registries(spec):
    scheme, _empty, host = spec["url"].split("/")[:3]
    if host in (NAME, "harbor.test:81") and scheme == "https:":
        return "http-registry"
    if host == "private.test" and not spec.get("ca") and spec.get("verify", True):
        return "untrusted-ca"
    if (
        host == "harbor.test:81"
        and spec.get("repository")
        and spec.get("password") != "right-password"
    ):
        return "unauthorized"
    if host in ("gone.test", "registry-1.docker.io"):
        return "dns"
    return "image-not-found" if spec.get("reference") == "never" or host == "empty.test" else None


def node(*daemons, files=None, log=(), reach=None, copy=None, probe=registries):
    """`reach` is the code of the daemons' own failure, and `copy` what they say of any image."""
    ids = [each["id"] for each in daemons]
    reached = {"answered": reach == "answered", "code": reach, "error": HTTP_ERROR}
    answers = {
        "log": lambda question: dict.fromkeys(ids, log),
        "reach": lambda question: dict.fromkeys(ids, reached) if reach else {},
        "image": lambda question: dict.fromkeys(ids, copy),
    }
    return FakeNode(*daemons, files=files, probe=probe, answers=answers)


def containerd(config="version = 2\n", files=None, version="1.7.24", state=None, **more):
    return node(
        daemon("containerd", version, **(state or {})),
        files={CONFIG: config, **(files or {})},
        **more,
    )


def diagnose(fake, **variables):
    """Every diagnosis is held to the two promises: it changes nothing, and looks at most twice."""
    result = fake.run(*playbook.requests(fields(variables, "nodemend_")))
    assert (result["status"], result["changed"], fake.work) == ("ok", False, None), result
    assert fake.executions <= 2
    assert not told(result, "not-checked") or variables.get("error"), result
    return result


def faults(result):
    return [each["code"] for each in result["findings"] if each["severity"] != "note"]


def told(result, code):
    return "\n".join(" ".join(each.values()) for each in result["findings"] if each["code"] == code)


def fix_of(result, code):
    return next(each["fix"] for each in result["findings"] if each["code"] == code)
