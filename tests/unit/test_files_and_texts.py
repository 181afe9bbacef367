"""Files, lists and mappings, in the forms in which people save and type them."""

import codecs

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core import certificates, names
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fields import Fields
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.options import (
    read_registries,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import (
    diagnose,
    fix_ca_trust,
    fix_insecure_registry,
)

from tests.unit.planning.fake_node import FakeNode, daemon
from tests.unit.planning.routes import CA, NEW_CA

IMAGE = "registry.test:5000/app:1"
ERROR = (
    f'Events:\nFailed to pull image "{IMAGE}": http: server gave HTTP response to HTTPS client\n'
)


def variables(values, **files):
    return Fields(values, values.keys(), files.get, "nodemend_")


@pytest.mark.parametrize(
    "content",
    [
        ERROR.encode(),
        ERROR.replace("\n", "\r\n").encode("utf-8-sig"),
        ERROR.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + ERROR.encode("utf-16-be"),
        f"拉取失败\r{ERROR}".encode("gbk"),
    ],
    ids=["plain", "notepad", "powershell", "big-endian", "gbk"],
)
def test_an_error_file_is_read_however_it_was_saved(content):
    [request] = diagnose.requests(variables({"error_file": "saved"}, saved=content))
    result = FakeNode(daemon("containerd", "1.7.24")).run(request)
    assert [pull["image"] for pull in result["pulls"]] == [IMAGE]


@pytest.mark.parametrize(
    ("values", "content", "cause"),
    [
        ({"error_file": "other.txt"}, b"", r"not a file on the controller \(other.txt\)"),
        ({"error_file": "saved"}, b" \n", "is empty"),
        ({"error_file": "saved"}, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        ({"error_file": "saved"}, b"x" * (10 * 2**20 + 1), "10 MiB limit"),
        ({"error": "saved"}, b"x", "Give it as nodemend_error_file"),
    ],
    ids=["missing", "empty", "picture", "large", "wrong variable"],
)
def test_a_file_that_holds_no_error_text_is_refused(values, content, cause):
    with pytest.raises(BadInput, match=cause):
        diagnose.requests(variables(values, saved=content))


@pytest.mark.parametrize(("given", "may_pull"), [("true", True), ("false", False), ("", False)])
def test_diagnose_pulls_only_if_told_to(given, may_pull, monkeypatch):
    monkeypatch.setattr(diagnose, "Diagnose", lambda *_, may_pull, **__: may_pull)
    assert diagnose.requests(variables({"pull": given})) == [may_pull]


@pytest.mark.parametrize(
    "ca", [["old", "new"], '["old", "new"]', "old, new", [CA, "new", "old"]], ids=range(4)
)
def test_two_cas_may_be_a_list(ca):
    files = {"old": CA.encode(), "new": NEW_CA.encode()}
    both = certificates.read_certificates((CA + NEW_CA).encode(), "both")

    given = variables({"registry": "a.test", "ca": ca}, **files)
    [for_registry] = fix_insecure_registry.requests(given)
    [for_host] = fix_ca_trust.requests(variables({"ca": ca}, **files))

    assert for_registry.registries[0].access.ca == both
    assert "".join(each.pem for each in for_host.wanted[0].certificates) == both


def test_a_bad_item_in_a_list_of_cas_is_named():
    with pytest.raises(BadInput, match=r"nodemend_ca\[1\]"):
        variables({"ca": [CA, "junk"]}, junk=b"junk").pem("ca")


def test_a_certificate_file_has_a_lower_limit_than_error_text():
    with pytest.raises(BadInput, match="1 MiB limit"):
        variables({"ca": "big"}, big=b"x" * (2**20 + 1)).pem("ca")


def test_yaml_text_is_read_and_its_logins_are_treated_as_any_others():
    text = "- name: a.test\r\n  username: bob\r\n  password: 0123456\r\n"
    text += "- {name: b.test, username: bob, password: Zebra}"
    given = variables({"registries": text})

    assert [each.name for each in read_registries(given, "registries")] == ["a.test", "b.test"]
    assert "Zebra" in given.secrets()
    assert [each.evidence for each in given.warnings()] == ["nodemend_registries[0].password"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- name: a.test\n  password: Zebra: 1", "not valid YAML or JSON at line 2"),
        ("- name: a.test\n  password: Zebra\n  name: b.test", "a key twice"),
        ("- &a {name: a.test}\n- *a", "an alias"),
        ("- name\uff1aa.test", "FULLWIDTH COLON"),
        ("a.test", "must be a list, not text"),
    ],
)
def test_bad_yaml_text_is_refused_without_being_quoted(text, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        read_registries(variables({"registries": text}), "registries")
    assert "Zebra" not in str(refusal.value)


@pytest.mark.parametrize(
    ("read", "text", "says"),
    [
        (names.registry_name, "a.test\uff1a5000", "FULLWIDTH COLON.*plain ':'"),
        (names.image, "a.test/app\uff1a1", "FULLWIDTH COLON"),
        (names.mirror_url, "https://a\u3002test", r"IDEOGRAPHIC FULL STOP.*plain '\.'"),
        (names.registry_name, "a.test\u200b:5000", "ZERO WIDTH SPACE"),
        (lambda text: variables({"a": text}).words("a"), "a.test\uff0cb.test", "FULLWIDTH COMMA"),
    ],
)
def test_a_character_that_only_looks_like_ascii_is_named(read, text, says):
    with pytest.raises(BadInput, match=says):
        read(text)
