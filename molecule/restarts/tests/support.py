"""Ways to make a transaction meet trouble at a chosen moment."""

import json
from pathlib import Path

from molecule.insecure_registry.tests.support import DAEMON_JSON, REGISTRY

SITE = "/usr/lib/python3/dist-packages"
SABOTEUR = {
    f"{SITE}/saboteur.py": (Path(__file__).parents[2] / "insecure_registry/tests/saboteur.py").read_text(),
    f"{SITE}/saboteur.pth": "import saboteur\n",
}
LIVE_RESTORE = {DAEMON_JSON: '{"live-restore": true}\n'}
HTTP = {"nodemend_registries": [{"name": REGISTRY, "transport": "http"}]}
LOG_DRIVER = {"nodemend_docker_daemon": {"log-driver": "local"}}
DROP_IN = "/etc/systemd/system/containerd.service.d/site.conf"
KILL = "kill -9 {module} {transaction}"
TAKING_THE_LOCK = r"os.mkdir.*/var/lib/nodemend"
RESTART = r"Popen.*'restart'"
COMMIT = r"os.rename.*changes/"
NOTHING_TO_DO = {"nodemend_registry": "other.test", "nodemend_state": "absent"}
ROLLBACK = "playbooks/rollback.yml"
APPLY = "playbooks/apply.yml"


def arm(node, when, do=KILL):
    """Run `do` once the next transaction has shown these audit events, in this order."""
    node.write("/run/sabotage", json.dumps({"when": ["os.fork", *when], "do": do}))


def codes(result):
    return [finding["code"] for finding in result["findings"]]


def log_driver(node):
    return node.run("docker info --format '{{.LoggingDriver}}'").stdout.strip()


def files_and_processes(node):
    units = ("containerd", "docker", "kubelet", "k3s-agent", "crio")
    return node.fingerprint(), [node.pid(unit) for unit in units]
