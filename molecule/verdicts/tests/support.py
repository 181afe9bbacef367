"""Reading a run's report."""

CONFIG = "/etc/containerd/config.toml"
CERTS = "/etc/containerd/certs.d"
CRI = 'plugins."io.containerd.grpc.v1.cri"'
USES_HOSTS = f'version = 2\n[{CRI}.registry]\nconfig_path = "{CERTS}"\n'


def diagnose(lab, nodes, **variables):
    named = {f"nodemend_{name}": value for name, value in variables.items()}
    run = lab.playbook("playbooks/diagnose.yml", nodes, named)
    assert not run.changed
    return run.report["nodes"]


def faults(result):
    return [found["code"] for found in result["findings"] if found["severity"] != "note"]


def told(result, code):
    """Return all that the findings with this code say."""
    findings = [found for found in result["findings"] if found["code"] == code]
    return "\n".join(" ".join(map(str, found.values())) for found in findings)


def verdicts(result):
    return {pull["image"] or pull["registry"]: pull["works"] for pull in result["pulls"]}


def sandboxes(node):
    """Return the runtime's own list of all containers, stopped ones and sandboxes too."""
    if node.via == "docker":
        return node.run("docker ps --all --quiet").stdout.split()
    return node.run(f"ctr --address {node.socket} -n k8s.io containers list -q").stdout.split()
