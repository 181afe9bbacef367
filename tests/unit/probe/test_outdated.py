"""What a probe puts up with, and reports, since a newer Go refuses it."""

import ssl
import subprocess
from types import SimpleNamespace

import pytest

from tests.unit.probe.pki import LEAF, ROOT
from tests.unit.probe.servers import OK, ask


def made_by_openssl(folder, *options):
    """cryptography refuses to make these."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    names = ["-subj", "/CN=registry.test", "-addext", "subjectAltName=DNS:registry.test"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request, *names, *files, *options], check=True, capture_output=True)
    return SimpleNamespace(pem=certificate.read_text(), key_pem=key.read_text())


def outdated_at(port, ca):
    result = ask(f"https://registry.test:{port}/v2", ca=ca.pem)
    assert result["code"] is None, result
    return result.get("outdated")


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_modern_server_has_nothing(serve, version):
    assert outdated_at(serve(OK, LEAF, version=version), ROOT) is None


def test_a_negative_serial_number(serve, tmp_path):
    leaf = made_by_openssl(tmp_path, "-set_serial", "-5")
    assert outdated_at(serve(OK, leaf), leaf) == ["negative-serial"]


def test_sha1_counts_unless_it_is_a_signature_on_itself(serve, tmp_path, monkeypatch):
    with_ciphers(monkeypatch, "DEFAULT:@SECLEVEL=0")
    root = made_by_openssl(tmp_path, "-sha1")
    assert outdated_at(serve(OK, root), root) is None

    ca = tmp_path / "ca.pem"
    ca.write_text(root.pem + root.key_pem)
    leaf = made_by_openssl(tmp_path, "-sha1", "-CA", ca, "-CAkey", ca, "-subj", "/CN=leaf")
    assert outdated_at(serve(OK, leaf), leaf) == ["sha1"]


def test_rsa_key_exchange(serve, tmp_path, monkeypatch):
    with_ciphers(monkeypatch, "AES128-GCM-SHA256")
    leaf = made_by_openssl(tmp_path)
    assert outdated_at(serve(OK, leaf, version=ssl.TLSVersion.TLSv1_2), leaf) == ["key-exchange"]


def with_ciphers(monkeypatch, ciphers):
    """Only a server loads a certificate here."""
    load = ssl.SSLContext.load_cert_chain

    def set_and_load(context, path):
        context.set_ciphers(ciphers)
        load(context, path)

    monkeypatch.setattr(ssl.SSLContext, "load_cert_chain", set_and_load)
