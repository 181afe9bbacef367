import subprocess

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._trust_store import contents
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.certificates import (
    certificates_in,
    read_fingerprint,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.ca_trust.options import (
    read_trusted_ca,
    trusted_cas_requests,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.ca_trust.subject_hash import (
    subject_hash,
)

from tests.unit.ca_trust.trust_node import digest
from tests.unit.planning.fake_node import fields
from tests.unit.probe.pki import INTERMEDIATE, ROOT, issue

HEX = digest(ROOT)
PAIRS = bytes.fromhex(HEX).hex(":").upper()


@pytest.mark.parametrize(
    "text",
    [
        HEX,
        PAIRS,
        f"sha256:{HEX}",
        f"SHA256 Fingerprint={PAIRS}\n",
        f"SHA-256: {PAIRS.replace(':', ' ')}",
        f"0x{HEX}",
    ],
    ids=["hex", "pairs", "digest", "openssl", "browser", "number"],
)
def test_every_spelling_of_a_fingerprint(text):
    assert read_fingerprint(text, "it") == PAIRS


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ca": None}, "nothing to do"),
        ({"ca": ROOT.pem + ROOT.key_pem}, "private key"),
        ({"ca": issue("Old", ca=True, days=(-9, -2)).pem}, "expired on"),
        ({"ca": None, "fingerprint": HEX}, "fingerprint alone"),
        ({"fingerprint": "ab" * 20}, "SHA-1"),
        ({"fingerprint": HEX[1:]}, "not a SHA-256"),
        ({"fingerprint": "ab" * 32}, "No certificate in ca"),
        ({"endpoints": "192.0.2.1:5000/v3"}, "Start it with https://192.0.2.1:5000"),
        ({"endpoints": "http://keystone.test"}, "no CA is involved"),
        ({"endpoints": "https://me:hunter2@keystone.test"}, "has a login"),
        ({"endpoints": "https://keystone.test:99999"}, "valid host and port"),
        ({"name": "../up"}, "file name"),
        ({"scope": "service"}, "needs a service"),
        *(
            ({"service": name}, "systemd service")
            for name in ("../a", "-a", "a*", "a b", "a@", "a.timer", "a%i")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_bad_input(options, words):
    with pytest.raises(BadInput, match=words) as caught:
        read_trusted_ca(fields({"ca": ROOT.pem} | options))
    assert "hunter2" not in str(caught.value)


def test_only_the_origin_of_a_url_is_kept():
    wanted = read_trusted_ca(
        fields({"endpoints": "HTTPS://A.test/v3?token=x, https://a.test https://[2001:db8::1]:5"})
    )
    assert wanted.endpoints == ("https://a.test", "https://[2001:db8::1]:5")


def test_a_fingerprint_picks_one_certificate_of_a_bundle():
    wanted = read_trusted_ca(fields({"ca": INTERMEDIATE.pem + ROOT.pem, "fingerprint": HEX}))
    assert [certificate.pem for certificate in wanted.certificates] == [ROOT.pem]


def test_an_inventory_cannot_use_a_name_twice():
    with pytest.raises(BadInput, match="twice"):
        trusted_cas_requests(
            fields({"trusted_cas": [{"name": "a", "ca": ROOT.pem}, {"name": "A", "ca": ROOT.pem}]})
        )


@pytest.mark.parametrize("name", ["Test Root", "  Two   SPACES ", "Ünïcode É", "x" * 64])
def test_the_subject_hash_is_that_of_openssl(name):
    pem = issue(name, ca=True).pem
    printed = subprocess.check_output(
        ["openssl", "x509", "-noout", "-subject_hash"], input=pem, text=True, timeout=9
    )
    assert subject_hash(certificates_in(pem.encode())[0]) == printed.strip()


def test_a_node_lists_certificates_by_file(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/two.crt").write_text(
        f"# a comment\n{ROOT.pem}{INTERMEDIATE.pem}{ROOT.pem[:99]}"
    )
    (tmp_path / "dangling").symlink_to("gone")
    listed = contents.certificates([str(tmp_path), str(tmp_path / "missing")])
    assert listed == {f"{tmp_path}/sub/two.crt": [HEX, digest(INTERMEDIATE)]}
