import json
import os
import shlex
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.nodemend.k8s.plugins.filter.explain_error import explain_error

ROOT = Path(__file__).resolve().parents[3]
IMAGE = "registry.test:5000/team/app:1"
HTTP = "http: server gave HTTP response to HTTPS client"
X509 = "x509: certificate signed by unknown authority"


def failed(cause=HTTP, image=IMAGE):
    return (
        f'Failed to pull image "{image}": rpc error: code = Unknown desc = failed to resolve reference "{image}": '
        f'failed to do request: Head "https://registry.test:5000/v2/team/app/manifests/1": {cause}'
    )


def brief(text, *keys):
    return [tuple(finding[key] for key in keys) for finding in explain_error(text)]


def journal(message, node="node-1"):
    return f'Mar  4 10:00:01 {node} kubelet[812]: E0304 10:00:01.1 812 log.go:32] "Failed" err={json.dumps(message)}'


DESCRIBE = f"""Name:         web
Node:         node-1/192.0.2.11
Events:
  Type     Reason     Age                From     Message
  Normal   Pulling    1m (x4 over 3m)    kubelet  Pulling image "{IMAGE}"
  Warning  Failed     1m (x4 over 3m)    kubelet  {failed()}
  Warning  Failed     1m (x4 over 3m)    kubelet  Error: ErrImagePull
  Normal   BackOff    5s (x9 over 3m)    kubelet  Back-off pulling image "{IMAGE}"
"""
EVENT = {"kind": "Event", "message": failed(), "count": 4, "source": {"host": "node-1"}}
EVENTS = json.dumps({"items": [EVENT, {"message": "Started container"}]}, indent=4)
PASTES = {
    "describe": DESCRIBE,
    "quoted in a mail": textwrap.indent(DESCRIBE, "> ").replace("\n", "\r\n"),
    "colours": DESCRIBE.replace("Warning", "\x1b[33mWarning\x1b[0m").replace(
        "gave", "\x1b[1;31mgave\x1b[m"
    ),
    "prose": f"Bonjour, connection refused hier.\n```\n{DESCRIBE}```\n请问 no such host 怎么办",
    "one line": f"Node: node-1/192.0.2.11 {' '.join(DESCRIBE.splitlines()[4:])}",
    "old kubectl": f"  Warning  Failed  1m (x4 over 3m)  kubelet, node-1  {failed()}",
    "events": "3m  Normal  Scheduled  pod/web  Successfully assigned default/web to node-1\n"
    "3m  Normal  Scheduled  pod/db  Successfully assigned default/db to node-2\n"
    + f"1m  Warning  Failed  pod/web  {failed()}\n"
    * 4,
    "json": f"Here it is:\n{EVENTS}\nThanks",
    "json cut short": EVENTS[:-40],
    "parsed json": json.loads(EVENTS),
    "journal": "\n".join([journal(failed())] * 4),
    "journal lines": [journal(json.dumps(failed()))] * 4,
    "journal json": "\n".join([json.dumps({"MESSAGE": failed(), "_HOSTNAME": "node-1"})] * 4),
}


@pytest.mark.parametrize("form", PASTES)
def test_every_form_of_paste_gives_the_same_finding(form):
    found = brief(PASTES[form], "code", "image", "registry", "node", "count")
    assert found == [("http-registry", IMAGE, "registry.test:5000", "node-1", 4)]


@pytest.mark.parametrize("line", [failed(), journal(failed())])
def test_wrapping_at_any_width_changes_nothing(line):
    for width in range(50, len(line)):
        cut = "\n".join(line[at : at + width] for at in range(0, len(line), width))
        folded = textwrap.fill(
            line, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        for text in (cut, folded):
            assert brief(text, "code", "image") == [("http-registry", IMAGE)], text


def test_faults_on_adjacent_lines_and_nodes_stay_apart():
    assert brief(f"{X509}\n{HTTP}", "code") == [("untrusted-ca",), ("http-registry",)]
    text = [journal(failed(), "a"), journal(failed(X509), "b"), journal(failed(), "c")]
    assert brief(text, "code", "node") == [
        ("http-registry", "a"),
        ("untrusted-ca", "b"),
        ("http-registry", "c"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'failed to get sandbox image "{IMAGE}": {failed(X509)}', "untrusted-ca"),
        (
            f'create pod sandbox: failed pulling image "{IMAGE}": pull access denied for app',
            "unauthorized",
        ),
        (
            f"creating pod sandbox with name x: initializing source docker://{IMAGE}: manifest unknown",
            "image-not-found",
        ),
        (f'failed to get sandbox image "{IMAGE}": something new', None),
    ],
)
def test_pause_image_keeps_its_cause(text, cause):
    assert brief(text, "code", "cause", "image") == [("pause-image", cause, IMAGE)]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (
            "cri-not-loaded",
            "code = Unimplemented desc = unknown service runtime.v1alpha2.ImageService",
        ),
        (
            "cri-not-loaded",
            "pulling image: rpc error: desc = unknown service runtime.v1.ImageService",
        ),
        (
            "containerd-config",
            "containerd: failed to load TOML: /etc/containerd/config.toml: (4, 2): parsing error",
        ),
        (
            "kubelet-flag",
            '"command failed" err="failed to parse kubelet flag: unknown flag: --network-plugin"',
        ),
        (
            "pod-network",
            'Get "https://[2001:db8::1]:443/apis/x": dial tcp [2001:db8::1]:443: i/o timeout',
        ),
        ("pod-network", "/proc/sys/net/bridge/bridge-nf-call-iptables does not exist"),
        ("unreachable", failed("dial tcp 192.0.2.1:443: i/o timeout")),
        ("dns", "dial tcp: lookup registry.test: no such host"),
        ("http-registry", failed(image="registry.test:5000/sandbox/pause-button:401")),
        ("wrong-platform", "exec /usr/bin/app: exec format error"),
        ("pull-failed", f'Back-off pulling image "{IMAGE}"'),
    ],
)
def test_kinds_of_fault(code, text):
    assert brief(text, "code") == [(code,)]


@pytest.mark.parametrize(
    "text",
    [
        None,
        "My proxy is unauthorized, the page says 404 not found, and DNS is unreachable.",
        f'Successfully pulled image "{IMAGE}" in 401ms',
        'Get "https://192.0.2.5:6443/api/v1/nodes": dial tcp 192.0.2.5:6443: connect: connection refused',
        f"Unable to connect to the server: {X509}",
        f'Liveness probe failed: Get "https://192.0.2.9:8080/healthz": {HTTP}',
        "1m Warning Unhealthy pod/web Readiness probe failed: HTTP probe failed with statuscode: 503",
        "Error response from daemon: network front.test not found",
        "kubectl: unknown flag: --colour",
        journal(failed(image="registry.test:5000/nodemend-probe/absent:1")),
    ],
)
def test_no_known_fault_gives_nothing(text):
    assert explain_error(text) == []


def test_an_attempt_that_docker_gets_past_is_a_note():
    attempt = f'msg="Attempting next endpoint for pull after error: Get https://registry.test:5000/v2/: {HTTP}"'
    assert brief(attempt, "code", "severity") == [("http-registry", "note")]
    assert brief(f"{attempt}\n{failed()}", "severity", "image") == [("error", IMAGE)]


@pytest.mark.parametrize(
    ("text", "playbook", "variable"),
    [
        (failed(), "fix_insecure_registry", f"image={IMAGE}"),
        (failed(image="app"), "diagnose", "image=app"),
        (f"ctr: {failed()}", "diagnose", f"image={IMAGE}"),
        (failed(X509, "[2001:db8::5]:5000/app"), "diagnose", "image=[2001:db8::5]:5000/app"),
        (failed(image="a.test/$(id);{{x}}"), "fix_insecure_registry", f"image={IMAGE}"),
        (
            f"Post https://id.test:5000/v3/auth/tokens: {X509}",
            "fix_ca_trust",
            "ca_endpoints=https://id.test:5000",
        ),
    ],
)
def test_fix_is_a_command_with_only_valid_names(text, playbook, variable):
    [(fix,)] = brief(text, "fix")
    assert shlex.split(fix)[3:] == [f"playbooks/{playbook}.yml", "-e", f"nodemend_{variable}"]


@pytest.mark.parametrize(
    "leak",
    [
        "https://robot:hunter2@proxy.test:3128",
        "http://robot:p@ss/hunter2@proxy.test",
        "robot:hunter2@proxy.test",
        "https://blobs.test/x?X-Amz-Signature=hunter2&a=b",
        "Authorization: Bearer hunter2",
        '{"auth": "hunter2"}',
        'password="my hunter2"',
        "Password:hunter2,",
        "password: hunter2",
        "--creds robot:hunter2",
        "eyJhbGciOi.hunter2.x",
    ],
)
def test_secrets_are_masked(leak):
    [finding] = explain_error(failed(f"{leak} said: {X509}"))
    assert "hunter2" not in json.dumps(finding)
    assert "***" in finding["evidence"]
    assert finding["evidence"].endswith(X509)


def test_evidence_is_short_and_shows_the_cause():
    [(evidence,)] = brief(failed() + " and so on" * 100, "evidence")
    assert len(evidence) <= 250
    assert "HTTP response to HTTPS client" in evidence


@pytest.mark.parametrize(
    ("value", "says"), [("é" * (5 * 2**20 + 1), "10 MiB"), (7, "Expected text")], ids=["big", "int"]
)
def test_bad_input_is_refused(value, says):
    with pytest.raises(AnsibleFilterError, match=says):
        explain_error(value)


@pytest.mark.parametrize(
    "unit", ["\\", " ", "a.", "a:", "://", '{"a":\n', '[{"a":', 'image "', "kubelet ", "token="]
)
def test_hostile_text_takes_linear_time(unit):
    # Quadratic work on this much text would take minutes.
    started = time.process_time()
    found = brief(f"{failed()} {unit * (100_000 // len(unit))}", "code")
    assert time.process_time() - started < 2
    assert found == [("http-registry",)]


def test_ansible_does_not_template_the_result(tmp_path):
    (tmp_path / "error.txt").write_text(failed(X509 + " {{ 6 * 7 }} {% if x %}"))
    tasks = [
        {"set_fact": {"found": "{{ lookup('file', 'error.txt') | nodemend.k8s.explain_error }}"}},
        {"debug": {"msg": "{{ found[0].evidence }}"}},
    ]
    (tmp_path / "play.yml").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
    )
    run = subprocess.run(
        [sys.executable, "-m", "ansible", "playbook", str(tmp_path / "play.yml")],
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert "{ { 6 * 7 }} { % if x %}" in run.stdout, run.stdout + run.stderr
