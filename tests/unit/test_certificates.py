import base64
import random
import sys
import time

import cryptography
import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.certificates import (
    certificates_in,
    read_certificates,
    read_client_pair,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput, Refusal
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.handshakes import explain_failure
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs7,
)

from tests.unit.probe.pki import CLIENT, INTERMEDIATE, LEAF, ROOT, issue

BUNDLE = INTERMEDIATE.pem + ROOT.pem
P7B = pkcs7.serialize_certificates(x509.load_pem_x509_certificates(BUNDLE.encode()), Encoding.DER)


def block(label, data):
    return f"-----BEGIN {label}-----\n{base64.encodebytes(data).decode()}-----END {label}-----\n"


def failed_probe(code, host, chain):
    return {
        "url": f"https://{host}/v2",
        "code": code,
        "detail": "the probe's detail",
        "host": None,
        "certificates": [base64.b64encode(link.der).decode() for link in chain],
        "now": time.time(),
    }


FORMS = {
    "plain": BUNDLE.encode(),
    "windows": BUNDLE.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": BUNDLE.encode("utf-16"),
    "spaces": BUNDLE.replace("\n", " ").encode(),
    "escaped": BUNDLE.replace("\n", "\\r\\n").encode(),
    "joined": BUNDLE.replace("\n", "").encode(),
    "indented": BUNDLE.replace("\n", "\n    ").encode(),
    "double-spaced": BUNDLE.replace("\n", "\n\n").encode(),
    "commented": f"subject=é\n{INTERMEDIATE.pem}\n# root\n{ROOT.pem}bye".encode("latin-1"),
    "cut p7b": P7B[:-40],
    "repeated": (BUNDLE + ROOT.pem).encode(),
    "trusted": (
        INTERMEDIATE.pem + block("TRUSTED CERTIFICATE", ROOT.der + b"\x30\x03\x0c\x01a")
    ).encode(),
}
REFUSED_FORMS = {
    "utf-16": "is saved as UTF-16. Save it as UTF-8",
    "cut p7b": "is a PKCS #7 bundle .* that is damaged",
    "escaped": "in place of line breaks. Give the path of the file",
    "trusted": "holds a TRUSTED CERTIFICATE block.* `openssl x509 -in FILE`",
}


@pytest.mark.parametrize("form", [form for form in FORMS if form not in REFUSED_FORMS])
def test_every_form_reads_the_same(form):
    assert read_certificates(FORMS[form], "ca") == BUNDLE


@pytest.mark.parametrize("label", [None, "PKCS7", "CERTIFICATE"])
def test_a_bundle_as_windows_exports_it_gives_every_certificate(label):
    source = block(label, P7B).replace("\n", "\r\n").encode() if label else P7B
    assert read_certificates(source, "ca") in (BUNDLE, ROOT.pem + INTERMEDIATE.pem)


@pytest.mark.parametrize("form", REFUSED_FORMS)
def test_a_form_that_is_not_read_is_refused_with_its_cause(form):
    with pytest.raises(BadInput, match=f"^ca .*{REFUSED_FORMS[form]}"):
        read_certificates(FORMS[form], "ca")
    with pytest.raises(BadInput, match=f"^The certificate of r.test .*{REFUSED_FORMS[form]}"):
        read_client_pair(FORMS[form], CLIENT.key_pem.encode(), "r.test")


def test_trust_settings_in_a_nodes_file_do_not_hide_its_other_certificates():
    assert [certificate.pem for certificate in certificates_in(FORMS["trusted"])] == [
        INTERMEDIATE.pem
    ]


@pytest.mark.parametrize("line_end", ["\r\n", " ", "", "\n    ", "\n\n"])
def test_a_pasted_key_is_read_whatever_became_of_its_line_ends(line_end):
    key = CLIENT.key_pem.replace("\n", line_end).encode()
    assert read_client_pair(CLIENT.der, key, "r.test") == (CLIENT.pem, CLIENT.key_pem)


def test_an_old_cryptography_is_named(monkeypatch):
    monkeypatch.setattr(cryptography, "__version__", "41.0.7")
    with pytest.raises(Refusal, match=r"cryptography 41\.0\.7, .*'cryptography>=42'") as refusal:
        read_certificates(ROOT.der, "ca")
    assert refusal.value.finding.code == "missing-library"

    explanation = explain_failure(failed_probe("untrusted-ca", "r.test", [LEAF]))
    assert explanation.startswith("the probe's detail")
    assert "'cryptography>=42'" in explanation


def test_a_missing_cryptography_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    with pytest.raises(Refusal, match="cryptography is missing on the controller"):
        read_client_pair(CLIENT.der, CLIENT.key_pem.encode(), "r.test")


def test_der():
    assert read_certificates(ROOT.der, "ca") == ROOT.pem


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (" \n", "is empty"),
        ("<html>", "is not a certificate"),
        (ROOT.pem + ROOT.key_pem, "private key"),
        (ROOT.pem + LEAF.pem[:200], "cut short"),
        (ROOT.pem + block("CERTIFICATE", b"junk"), "block 2"),
        (block("CERTIFICATE REQUEST", b"junk"), "CERTIFICATE REQUEST block, but no certificate"),
        ("a" * 2**21, "larger than"),
    ],
    ids=range(7),
)
def test_refusals_name_the_option(source, message):
    with pytest.raises(BadInput, match=f"^nodemend_ca .*{message}"):
        read_certificates(source.encode(), "nodemend_ca")


def test_describe():
    leaf, root = certificates_in((LEAF.pem + ROOT.pem).encode())
    assert (leaf.subject, leaf.issuer) == ("CN=registry.test", "CN=Test Root")
    assert (leaf.dns_names, leaf.ip_addresses) == (
        ("registry.test", "*.apps.test"),
        ("127.0.0.1", "::1"),
    )
    assert (leaf.is_ca, leaf.self_signed, root.is_ca, root.self_signed) == (
        False,
        False,
        True,
        True,
    )
    assert leaf.not_after == LEAF.certificate.not_valid_after_utc
    assert bytes.fromhex(leaf.fingerprint.replace(":", "")) == LEAF.certificate.fingerprint(
        hashes.SHA256()
    )


def test_client_pairs():
    both = (ROOT.pem + CLIENT.pem + CLIENT.key_pem).encode()
    assert read_client_pair(both, both, "r.test") == (CLIENT.pem + ROOT.pem, CLIENT.key_pem)
    for encoding in (Encoding.PEM, Encoding.DER):
        key = CLIENT.key.private_bytes(encoding, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        assert read_client_pair(CLIENT.der, key, "r.test") == (CLIENT.pem, CLIENT.key_pem)


def test_unusable_keys():
    keys = {
        LEAF.key_pem.encode(): "does not belong",
        CLIENT.pem.encode(): "is not a private key",
        CLIENT.key_pem.encode("utf-16"): "is saved as UTF-16",
        CLIENT.key_pem.replace("\n", "\\n").encode(): "has the characters",
    }
    for form in (PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL):
        keys[CLIENT.key.private_bytes(Encoding.PEM, form, BestAvailableEncryption(b"x"))] = (
            "is encrypted"
        )
    for key, message in keys.items():
        with pytest.raises(BadInput, match=f"The key of r.test {message}"):
            read_client_pair(CLIENT.der, key, "r.test")


@pytest.mark.parametrize(
    ("code", "host", "chain", "expected"),
    [
        ("certificate-name", "r.test", [issue("r.test")], "no subject alternative name"),
        (
            "certificate-name",
            "r.test",
            [LEAF],
            "is valid for registry.test, *.apps.test, 127.0.0.1, ::1, not",
        ),
        ("certificate-name", "192.0.2.1", [LEAF], "no IP SAN"),
        ("certificate-name", "192.0.2.1", [issue("a", dns=["192.0.2.1"])], "as a DNS name"),
        (
            "certificate-dates",
            "r.test",
            [issue("a", days=(-3, -2))],
            "certificate of r.test expired on 20",
        ),
        ("certificate-dates", "r.test", [issue("a", days=(2, 3))], "node's clock"),
        ("certificate-dates", "r.test", [LEAF, issue("Old", days=(-3, -2))], "The CA CN=Old"),
        ("untrusted-ca", "r.test", [issue("a\x1b[2J")], "self-signed (CN=a?[2J, SHA-256"),
        ("untrusted-ca", "r.test", [LEAF], "the CA CN=Test Root, which"),
        (
            "untrusted-ca",
            "r.test",
            [LEAF, ROOT],
            f"CN=Test Root (SHA-256 {certificates_in(ROOT.der)[0].fingerprint})",
        ),
        ("dns", "r.test", [], "the probe's detail"),
    ],
    ids=range(11),
)
def test_explain(code, host, chain, expected):
    assert expected in explain_failure(failed_probe(code, host, chain))


@pytest.mark.filterwarnings("ignore::cryptography.utils.CryptographyDeprecationWarning")
def test_damaged_input_is_read_or_refused():
    source, refused = random.Random(7), 0
    for _ in range(1500):
        data = bytearray(source.choice([CLIENT.der, CLIENT.pem.encode()]))
        data[source.randrange(len(data))] = source.randrange(256)
        try:
            read_client_pair(bytes(data), CLIENT.key_pem.encode(), "r.test")
        except BadInput:
            refused += 1
    assert 500 < refused < 1500
