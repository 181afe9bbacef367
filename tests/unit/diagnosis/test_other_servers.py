"""Pulls that fail although the registry answers: at its token service, its storage or the node."""

import pytest

from tests.unit.diagnosis.support import containerd, diagnose, faults, fix_of, told
from tests.unit.planning.fake_node import codes, stored_image

IMAGE = "public.test/app:1"
FROM_STORE = (
    "failed to copy: httpReadSeeker: failed open: failed to do request: "
    'Get "https://{}/b?sig=Hush4": {}'
)
DISK_FULL = (
    "failed to extract layer sha256:ab: write /var/lib/containerd/x: no space left on device"
)


def failed(error):
    return f'Failed to pull image "{IMAGE}": failed to pull and unpack image "{IMAGE}": {error}'


@pytest.mark.parametrize("variables", [{}, {"image": IMAGE}])
@pytest.mark.parametrize(
    ("error", "code"),
    [
        (DISK_FULL, "disk-full"),
        ("Pulling Schema 1 images have been deprecated and disabled by default", "image-format"),
        (
            'failed commit on ref "layer-sha256:ab": unexpected commit digest sha256:cd',
            "corrupt-layer",
        ),
        ("failed to copy: context canceled", "pull-cut-off"),
        (
            "failed to copy: read tcp 192.0.2.1:1->192.0.2.2:443: read: connection reset by peer",
            "unreachable",
        ),
    ],
)
def test_a_manifest_does_not_disprove_a_later_failure(error, code, variables):
    result = diagnose(containerd(), error=failed(error), **variables)

    assert codes(result) == faults(result) == [code]


@pytest.mark.parametrize(
    ("store", "error", "expected"),
    [
        ("gone.test", "dial tcp: lookup gone.test: no such host", ["dns"]),
        ("private.test", "x509: certificate signed by unknown authority", ["untrusted-ca"]),
        ("mended.test", "dial tcp: lookup mended.test: no such host", []),
    ],
)
def test_the_server_that_holds_the_layers_is_tried(store, error, expected):
    result = diagnose(containerd(), error=failed(FROM_STORE.format(store, error)))

    assert faults(result) == expected
    for code in expected:
        assert f"keeps its layers on https://{store}" in told(result, code)
    assert "Hush4" not in str(result)


def test_in_the_journal_only_a_lasting_failure_is_a_fault():
    assert faults(diagnose(containerd(log=[failed(DISK_FULL)]))) == ["disk-full"]
    assert faults(diagnose(containerd(log=[failed(DISK_FULL)], copy=stored_image()))) == []
    assert faults(diagnose(containerd(log=[failed("failed to copy: context canceled")]))) == []


def test_a_token_service_is_not_taken_for_the_registry():
    result = diagnose(containerd(probe=lambda spec: {"code": "dns", "status": 401}), image=IMAGE)

    assert "public.test answers, but sends the node on" in told(result, "dns")


@pytest.mark.parametrize(
    ("image", "words"), [("local-build", "registry in the image's name"), ("team/app", "ansible-")]
)
def test_no_login_helps_with_a_bare_name(image, words):
    fake = containerd(probe=lambda spec: {"code": "unauthorized", "status": 401})

    assert words in fix_of(diagnose(fake, image=image), "unauthorized")


@pytest.mark.parametrize(
    ("host", "is_service"), [("registry.container-registry:5000", True), ("my-site.io", False)]
)
def test_a_services_short_name(host, is_service):
    result = diagnose(containerd(probe=lambda spec: "dns"), image=f"{host}/app:1")

    assert faults(result) == ["dns"]
    assert ("only pods resolve" in told(result, "dns")) is is_service


@pytest.mark.parametrize(
    "error",
    [
        'Container image "app:1" is not present with pull policy of Never',
        'couldn\'t parse image reference "https://public.test/app": invalid reference format',
        "Unable to retrieve some image pull secrets (regcred); "
        "attempting to pull the image may not succeed.",
    ],
)
def test_a_fault_in_the_pod_is_said_to_be_one(error):
    assert faults(diagnose(containerd(), error=error)) == ["pod-spec"]
