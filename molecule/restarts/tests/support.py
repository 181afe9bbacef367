"""Names and helpers that this scenario's tests share."""

from molecule.insecure_registry.tests.support import DAEMON_JSON, REGISTRY

LIVE_RESTORE = {DAEMON_JSON: '{"live-restore": true}\n'}
HTTP = {"nodemend_registries": [{"name": REGISTRY, "transport": "http"}]}
LOG_DRIVER = {"nodemend_docker_daemon": {"log-driver": "local"}}
DROP_IN = "/etc/systemd/system/containerd.service.d/site.conf"
TAKING_THE_LOCK = r"os.mkdir.*/var/lib/nodemend"
COMMIT = r"os.rename.*changes/"
NOTHING_TO_DO = {"nodemend_registry": "other.test", "nodemend_state": "absent"}
ROLLBACK = "playbooks/rollback.yml"
APPLY = "playbooks/apply.yml"


def codes(result):
    return [finding["code"] for finding in result["findings"]]


def log_driver(node):
    return node.run("docker info --format '{{.LoggingDriver}}'").stdout.strip()


def files_and_processes(node):
    units = ("containerd", "docker", "kubelet", "k3s-agent", "crio")
    return node.fingerprint(), [node.pid(unit) for unit in units]
