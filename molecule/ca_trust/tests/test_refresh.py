"""A refresh of the trust store moves only the CAs that were named or accepted.

The tests run in order. Debian's and CentOS 7's programs are real. `lab.trust_stores` has stand-ins
for the other layouts.
"""

import hashlib
import json

import pytest
from cryptography.hazmat.primitives import serialization

from lab import each, pki
from lab.trust_stores import GENERATED, STORES

CAS = {
    name: pki.issue(name, authority=True).certificate
    for name in ("ours", "appended", "waiting", "later", "second")
}
PEM = {name: ca.public_bytes(serialization.Encoding.PEM).decode() for name, ca in CAS.items()}
DER = {name: ca.public_bytes(serialization.Encoding.DER) for name, ca in CAS.items()}
SHA256 = {name: hashlib.sha256(der).hexdigest() for name, der in DER.items()}
JAVA = "/etc/pki/ca-trust/extracted/java/cacerts"
BROKEN = {"/etc/systemd/system/broken.service": "[Service]\nExecStart=/bin/false\n"}
# Found before the real program, which it runs before it kills the transaction.
KILLER = '#!/bin/sh\nrm "$0"\n{refresh}\nkill -KILL $(pgrep --session 0 --oldest)\n'


def trust(name="ours", **options):
    return {"nodemend.k8s.ca_trust": {"ca": PEM[name], **options}}


def rollback(change):
    return {"nodemend.k8s.rollback": {"change": change}}


def statuses(results):
    return {name: [result["status"] for result in listed] for name, listed in results.items()}


def append(node, name):
    node.run(f"cat >>{STORES[node.name].bundle}", stdin=PEM[name].encode())


def bundled(node):
    bundle = node.read(STORES[node.name].bundle)
    return {name for name, pem in PEM.items() if pem in bundle}


def in_hashed_directory(node):
    text = node.run("cat /etc/ssl/certs/*.[0-9]", check=False).stdout
    return {name for name, pem in PEM.items() if pem in text}


def in_java(node):
    return {name for name, der in DER.items() if der in node.read_bytes(JAVA)}


def fingerprint(node):
    return node.fingerprint([*GENERATED, STORES[node.name].anchors])


@pytest.fixture(scope="module")
def nodes(start_for_module):
    def prepare(node):
        store = STORES[node.name]
        append(node, "appended")
        node.write(f"{store.anchors}/waiting{store.suffix}", PEM["waiting"])
        node.run("systemctl start broken", check=False)

    started = start_for_module({name: store.spec(BROKEN) for name, store in STORES.items()})
    each(started, prepare)
    return started


@pytest.fixture(scope="module")
def real(nodes):
    return {name: nodes[name] for name in ("debian", "centos")}


@pytest.fixture(scope="module")
def at_first(nodes):
    return each(nodes, fingerprint)


def test_a_refresh_that_would_drop_or_wake_a_ca_is_refused(lab, nodes, at_first):
    results = lab.tasks(nodes, [trust()])

    for name, [result] in results.items():
        assert (result["status"], result["findings"][-1]["code"]) == ("refused", "disruption"), name
        assert f"drops SHA-256 {SHA256['appended']}," in result["msg"]
        assert f"/waiting{STORES[name].suffix}" in result["msg"]
    assert each(nodes, fingerprint) == at_first


def test_a_failed_change_brings_back_what_it_was_allowed_to_drop(lab, real, at_first):
    results = lab.tasks(real, [trust(allow_disruption=True, service="broken")])

    assert statuses(results) == {name: ["restored"] for name in real}
    assert all(fingerprint(node) == at_first[name] for name, node in real.items())


def test_so_does_a_rollback(lab, nodes, at_first):
    lab.tasks(nodes, [trust(allow_disruption=True, change="first")])
    assert each(nodes, bundled) == {name: {"ours", "waiting"} for name in nodes}

    results = lab.tasks(nodes, [rollback("first")])

    assert statuses(results) == {name: ["changed"] for name in nodes}
    assert each(nodes, fingerprint) == at_first


def test_a_rollback_keeps_what_came_since(lab, real):
    lab.tasks(real, [trust(allow_disruption=True, change="again"), trust("second")])
    each(real, lambda node: append(node, "later"))

    lab.tasks(real, [rollback("again")])

    assert each(real, bundled) == {name: {"appended", "second", "later"} for name in real}
    assert in_hashed_directory(real["debian"]) == in_java(real["centos"]) == {"second"}


def test_recovery_from_a_kill_after_the_refresh_does_the_same(lab, real):
    for name, program in (("debian", "update-ca-certificates"), ("centos", "update-ca-trust")):
        real[name].write(
            f"/usr/local/sbin/{program}", KILLER.format(refresh=STORES[name].refresh), 0o755
        )
        real[name].write(
            STORES[name].bundle, real[name].read(STORES[name].bundle).replace(PEM["later"], "")
        )
    lab.tasks(real, [trust(allow_disruption=True)])
    assert each(real, bundled) == {name: {"ours", "waiting", "second"} for name in real}
    each(real, lambda node: append(node, "later"))

    results = lab.tasks(real, [trust("second")])

    assert all(
        "recovered" in [finding["code"] for finding in result["findings"]]
        for [result] in results.values()
    )
    assert each(real, bundled) == {name: {"appended", "second", "later"} for name in real}
    assert in_hashed_directory(real["debian"]) == in_java(real["centos"]) == {"second"}


def test_a_change_of_the_first_release_is_undone_without_loss(lab, real):
    node, refresh = (
        real["centos"],
        {"name": "trust-store", "action": "command", "argv": ["update-ca-trust", "extract"]},
    )
    anchor = f"{STORES['centos'].anchors}/nodemend_{SHA256['ours'][:16]}.crt"
    step = {
        "type": "file",
        "path": anchor,
        "before": None,
        "after": hashlib.sha256(PEM["ours"].encode()).hexdigest(),
    }
    entry = {
        "format": 1,
        "change": "old",
        "time": 1,
        "summary": "",
        "registries": [],
        "steps": [step],
    }
    entry |= {"activations": [refresh], "undo_activations": [refresh]}
    node.write("/var/lib/nodemend/changes/000099.json", json.dumps(entry))
    node.write(anchor, PEM["ours"])
    append(node, "ours")

    assert statuses(lab.tasks(node, [rollback("old")])) == {"centos": ["changed"]}
    assert bundled(node) == {"appended", "second", "later"}


def test_what_planning_cannot_foresee_is_held_where_it_is_and_javas_store_is_guarded(lab, real):
    debian, centos = real.values()
    for name, node in real.items():
        node.run(f"rm {STORES[name].anchors}/waiting.crt; {STORES[name].refresh}")
    debian.write("/opt/linked.pem", PEM["appended"])
    debian.run(
        "ln -s /opt/linked.pem /etc/ssl/certs/$(openssl x509 -hash -noout </opt/linked.pem).0"
    )
    debian.write("/etc/ssl/certs/server.pem", PEM["waiting"])
    imported = f"{STORES['centos'].anchors}/imported.crt"
    centos.write(imported, PEM["later"])
    centos.run(
        f"trust extract --overwrite --format=java-cacerts --purpose=server-auth {JAVA}; "
        f"rm {imported}"
    )

    results = lab.tasks(real, [trust()])

    assert statuses(results) == {"debian": ["changed"], "centos": ["refused"]}
    assert in_hashed_directory(debian) == {"ours", "second", "appended"}
    assert f"{SHA256['later']}, which only {JAVA}" in results["centos"][0]["msg"]
