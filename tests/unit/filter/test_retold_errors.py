"""Errors that a terminal has cut, that a person has retold, or that only look like a pull's."""

import textwrap

import pytest

from tests.unit.filter.test_explain_error import HTTP, X509, brief

IMAGE = "registry.test:5000/team/billing_service:1"
REPOSITORY = IMAGE.removesuffix(":1")
EVENT = f'  Warning  Failed  5m  kubelet  Failed to pull image "{IMAGE}": '
LINES = [
    f'{EVENT}failed to do request: Head "https://registry.test:5000/v2/team/billing_service'
    f'/manifests/1": {HTTP}',
    f"{EVENT}{HTTP}",
    f"{EVENT}initializing source docker://{IMAGE}: pinging container registry: {X509}",
    f"Error response from daemon: pull access denied for {REPOSITORY}, repository does not exist",
]


def pieces(line, width):
    return [line[start : start + width] for start in range(0, len(line), width)]


WRAPPINGS = {
    "cut": lambda line, width: "\n".join(pieces(line, width)),
    "trimmed": lambda line, width: "\r".join(piece.rstrip() for piece in pieces(line, width)),
    "indented": lambda line, width: "\n    ".join(pieces(line, width)),
    "padded": lambda line, width: "  \n".join(pieces(line, width)),
    "filled": textwrap.fill,
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("line", LINES)
def test_a_wrapped_name_is_whole_at_every_width(line, wrapping):
    [whole] = brief(line, "code", "image")
    assert whole[1] in (IMAGE, REPOSITORY)
    for width in range(50, len(line)):
        assert brief(WRAPPINGS[wrapping](line, width), "code", "image") == [whole], width


def test_a_name_that_the_text_breaks_off_in_is_not_offered():
    text = f'Failed to pull image "registry.test:5000/team/bi ... {HTTP}'
    assert brief(text, "code", "image") == [("http-registry", None)]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (f"拉取{IMAGE}的时候报{HTTP}错", "http-registry"),
        (f"{IMAGE}をプルすると{X509}が出ます", "untrusted-ca"),
        (f"Pulling {IMAGE} gives {HTTP}.", "http-registry"),
    ],
)
def test_an_image_is_found_in_prose(text, code):
    assert brief(text, "code", "image") == [(code, IMAGE)]


def test_a_source_file_is_no_image():
    assert brief(f"k8s.io/client-go/tools/reflector.go:123: {X509}", "image") == [(None,)]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (
            "pod-network",
            "dial tcp: lookup db.default.svc.cluster.local on 10.96.0.10:53: "
            "read udp 10.244.1.5:41234->10.96.0.10:53: i/o timeout",
        ),
        ("pod-network", "dial tcp: lookup db.shop.svc.corp.test: i/o timeout"),
        ("pod-network", "dial tcp: lookup api.test on 10.43.0.10:53: read udp: i/o timeout"),
        ("dns", "dial tcp: lookup registry.test on 127.0.0.53:53: read udp: i/o timeout"),
        (
            "dns",
            'Failed to pull image "hub.ci.svc.cluster.local/app:1": '
            "dial tcp: lookup hub.ci.svc.cluster.local on 127.0.0.53:53: no such host",
        ),
        (
            "pod-network",
            'Error from server: Get "https://10.0.0.7:10250/containerLogs/default/web/web": '
            "dial tcp 10.0.0.7:10250: connect: no route to host",
        ),
        ("pod-network", "error dialing backend: dial tcp 10.0.0.7:10250: no route to host"),
        ("pod-network", 'Get "https://10.96.0.1:443/version": context deadline exceeded'),
        (
            "pod-network",
            'Get "https://10.96.0.1:443/api?timeout=32s": net/http: request canceled while '
            "waiting for connection (Client.Timeout exceeded while awaiting headers)",
        ),
        ("pod-network", "curl: (28) Failed to connect to 10.96.0.1 port 443: Connection timed out"),
        ("pod-network", 'Get "https://kubernetes.default.svc/api": context deadline exceeded'),
        ("pod-network", "Error: connect ETIMEDOUT 10.96.0.1:443"),
        (
            "service-failed",
            '"command failed" err="failed to validate kubelet configuration, error: '
            'kubelet is configured to not run on a host using cgroup v1."',
        ),
        ("untrusted-ca", "certificate signed by unknown authority"),
        ("untrusted-ca", "signed by unknown authority"),
        ("certificate-dates", "certificate has expired or is not yet valid"),
        ("certificate-name", "because it doesn't contain any IP SANs"),
    ],
)
def test_kinds_of_fault(code, text):
    assert brief(text, "code") == [(code,)]


def test_a_service_that_does_not_exist_is_no_registry():
    assert (
        brief("dial tcp: lookup db.default.svc.cluster.local on 10.96.0.10:53: no such host") == []
    )


@pytest.mark.parametrize(
    "start",
    [
        'CreatePodSandbox for pod "pause-7_default(1)" failed',
        "RunPodSandbox from runtime service failed",
        "Failed to create pod sandbox",
    ],
)
@pytest.mark.parametrize(
    ("cause", "codes"),
    [
        ('failed to start shim: exec: "crun": executable file not found in $PATH', []),
        ("Error response from daemon: mkdir /var/lib/docker/x: no space left on device", []),
        ("Error response from daemon: transport is closing: context canceled", []),
        ("Error response from daemon: failed to dial shim: connection refused", []),
        (
            "Error response from daemon: cgroup-parent for systemd cgroup should be a valid slice",
            ["cgroup-driver"],
        ),
        ("failed to setup network for sandbox: plugin failed", ["pod-network"]),
        (f'failed to get sandbox image "{IMAGE}": {HTTP}', ["pause-image"]),
        (
            f'failed pulling image "{IMAGE}": Error response from daemon: no space left on device',
            ["pause-image"],
        ),
    ],
)
def test_a_sandbox_fails_for_its_image_only_if_it_says_so(start, cause, codes):
    assert brief(f"{start}: rpc error: code = Unknown desc = {cause}", "code") == [
        (code,) for code in codes
    ]
