"""The tests run in order: the converged fleet, its rollback, then more changes to those nodes."""

import pytest
from cryptography.hazmat.primitives import hashes, serialization

from lab import each, pki, registry, wait_for

TOUCHED = (
    "/etc/ssl/certs",
    "/usr/local/share/ca-certificates",
    "/etc/nodemend",
    "/etc/systemd/system",
)
STORE = TOUCHED[:2]
UNKNOWN = "certificate signed by unknown authority"
PRIVATE = "https://private.test"
# A stand-in for a wrong clock. Nodes share the machine's, so only Python's view of it is moved.
TWO_YEARS_AHEAD = (
    "import time; time.time = lambda real=time.time: real() + 63e6; "
    "time.gmtime = lambda at=None, real=time.gmtime, now=time.time: real(at or now())\n"
)


def inspect(node, host="private.test", env=""):
    return node.run(f"env {env} skopeo inspect --raw docker://{host}/app:1", check=False)


def as_agent(node, command):
    return node.run(
        f"xargs -0 -a /proc/{node.pid('agent')}/environ sh -c 'env \"$@\" {command}' sh",
        check=False,
    )


def agent_works(node):
    return node.run(f"cat /proc/{node.pid('agent')}/comm", check=False).stdout == "sleep\n"


def pem(*identities):
    return "".join(
        identity.certificate.public_bytes(serialization.Encoding.PEM).decode()
        for identity in identities
    )


def sha256(identity):
    return identity.certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def serve(node, port, leaf, *chain):
    key = leaf.key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    node.write(f"/srv/{port}.pem", pem(leaf) + key.decode())
    node.write(f"/srv/{port}.chain", pem(*chain))
    options = f"-cert /srv/{port}.pem" + (f" -cert_chain /srv/{port}.chain" if chain else "")
    node.run(f"systemd-run openssl s_server -www -accept 127.0.0.1:{port} {options}")
    wait_for(lambda: node.run(f"ss -Hltn sport = {port}").stdout, "the server")
    return f"https://localhost:{port}"


def trust(**options):
    return {"nodemend.k8s.ca_trust": options}


def shell(command):
    return {"ansible.builtin.raw": command}


@pytest.mark.parametrize("name", ["host", "service", "own_roots"])
def test_the_go_service_works(fleet, name):
    assert agent_works(fleet[name]), fleet[name].journal("agent")


def test_in_host_scope_every_program_trusts(fleet):
    assert inspect(fleet["host"]).ok
    assert fleet["host"].run(f"curl -sS {PRIVATE}/v2/").ok


def test_a_runtime_is_restarted_and_pulls(fleet):
    assert fleet["runtime"].pull("private.test/app:1").ok


@pytest.mark.parametrize("name", ["service", "own_roots"])
def test_in_service_scope_other_programs_still_refuse(fleet, before, name):
    assert UNKNOWN in inspect(fleet[name]).stderr
    store_before = {path: facts for path, facts in before[name].items() if path.startswith(STORE)}
    assert fleet[name].fingerprint(STORE) == store_before


def test_openssl_in_the_service_trusts_it_too(fleet):
    for name in ("service", "own_roots"):
        assert as_agent(
            fleet[name], "openssl s_client -verify_return_error -connect private.test:443"
        ).ok


def test_the_units_own_directory_stays(fleet):
    assert as_agent(fleet["own_roots"], "printenv SSL_CERT_DIR").stdout.startswith("/opt/roots:")


def test_a_later_public_root_reaches_the_service(fleet):
    """The root of selfsigned.test stands in for one that an update of ca-certificates brings."""

    def update(node):
        command = "skopeo inspect --raw docker://selfsigned.test/app:1"
        assert UNKNOWN in as_agent(node, command).stderr
        node.run("cp -a /etc/ssl/certs /root/certs; cp /etc/ca-certificates.conf /root")
        node.write(
            "/usr/share/ca-certificates/new.crt",
            (registry.FOLDER / "selfsigned.test.crt").read_bytes(),
        )
        node.run("echo new.crt >>/etc/ca-certificates.conf; update-ca-certificates")
        assert as_agent(node, command).ok
        node.run(
            "rm -r /etc/ssl/certs; mv /root/certs /etc/ssl; mv /root/ca-certificates.conf /etc"
        )

    each({name: fleet[name] for name in ("service", "own_roots")}, update)


def test_a_stopped_service_stays_stopped_and_works_once_started(fleet):
    node = fleet["stopped"]
    assert UNKNOWN not in node.journal("agent")
    assert not node.active("agent")
    node.run("systemctl start agent")
    wait_for(lambda: agent_works(node), "the agent")


def test_rollback_brings_back_every_file_and_link(lab, fleet, before):
    run = lab.playbook(
        "playbooks/rollback.yml", fleet, {"nodemend_change": "trust", "nodemend_serial": "100%"}
    )
    assert run.ok
    assert each(fleet, lambda node: node.fingerprint(TOUCHED)) == before
    assert UNKNOWN in fleet["runtime"].pull("private.test/app:2").error
    assert not any(agent_works(fleet[name]) for name in ("host", "service", "own_roots"))
    wait_for(
        lambda: UNKNOWN in fleet["stopped"].journal("agent"),
        "the agent that was started since to lose the CA",
    )


@pytest.fixture(scope="module")
def authorities():
    root = pki.issue("Office Root", authority=True)
    intermediate = pki.issue("Office Issuing CA", root, authority=True)
    return root, intermediate, pki.issue("localhost", intermediate, names=("localhost",))


@pytest.fixture(scope="module")
def stories(lab, fleet, authorities):
    """Each node runs its own tasks, beside the others. The results are by node, then by name."""
    root, intermediate, leaf = authorities
    ca, other = str(registry.CA), str(registry.OTHER_CA)
    whole = serve(fleet["stopped"], 8443, leaf, intermediate, root)
    partial = serve(fleet["stopped"], 8444, leaf)
    works = "skopeo inspect --raw docker://private.test/app:1"
    fleet["service"].write(
        "/etc/systemd/system/broken.service", "[Service]\nExecStart=/bin/false\n"
    )
    fleet["service"].run("systemctl daemon-reload; systemctl start broken", check=False)
    fleet["runtime"].write("/usr/lib/python3/dist-packages/clock.pth", TWO_YEARS_AHEAD)
    for_agent = {"name": "lab", "service": "agent", "scope": "service"}
    tasks = {
        "host": {
            "old": trust(name="lab", ca=other),
            "rotated": trust(name="lab", ca=ca, endpoints=[PRIVATE, "https://mtls.test"]),
            "anchors": shell(
                "cat /usr/local/share/ca-certificates/*; head -n99 /etc/ssl/certs/nodemend*"
            ),
            "damage": shell("truncate --size=-300 /etc/ssl/certs/ca-certificates.crt"),
            "mended": trust(name="lab", ca=ca),
            "works": shell(
                f"curl -sS --capath /none --cacert /etc/ssl/certs/ca-certificates.crt {PRIVATE}/v2/"
            ),
            "removed": trust(name="lab", state="absent"),
            "refuses": shell(works),
        },
        "service": {
            "restored": trust(ca=ca, endpoints=PRIVATE, service="broken"),
            "added": trust(ca=ca, endpoints=PRIVATE, **for_agent),
            "bad_rotation": trust(ca=other, endpoints=PRIVATE, **for_agent),
            "removed": trust(state="absent", **for_agent),
        },
        "own_roots": {
            "no_san": trust(ca=ca, endpoints="https://cnonly.test"),
            "wrong_name": trust(ca=ca, endpoints="https://wrongname.test"),
            "expired": trust(ca=ca, endpoints="https://expired.test"),
            "wrong_ca": trust(ca=other, endpoints=PRIVATE),
            "plain": trust(ca=ca, endpoints="https://registry.test:5000"),
            "no_scheme": trust(ca=ca, endpoints="private.test:443/v3"),
        },
        "stopped": {
            "no_ip_san": trust(ca=pem(root), endpoints="https://127.0.0.1:8443"),
            "incomplete": trust(ca=pem(root), endpoints=partial),
            "first_use": trust(endpoints=whole),
            "mismatch": trust(fingerprint="ab" * 32, endpoints=whole),
            "refuses": shell(f"curl -sS {whole}"),
            "fetched": trust(fingerprint=f"sha256 Fingerprint={sha256(root)}", endpoints=whole),
            "works": shell(f"curl -sS {whole}; cat /usr/local/share/ca-certificates/*"),
        },
        "runtime": {"clock": trust(ca=ca, endpoints=PRIVATE)},
    }
    play = [
        task | {"when": f"inventory_hostname == '{name}'"}
        for name in tasks
        for task in tasks[name].values()
    ]
    results = lab.tasks(fleet, play, env={"ANSIBLE_STRATEGY": "free"})
    ran = {
        name: [result for result in results[name] if not result.get("skipped")] for name in tasks
    }
    return {name: dict(zip(tasks[name], ran[name], strict=True)) for name in tasks}


@pytest.mark.parametrize(
    ("node", "case", "code", "words"),
    [
        ("own_roots", "no_san", "certificate-name", "has no subject alternative name"),
        ("own_roots", "wrong_name", "certificate-name", "is valid for elsewhere.test"),
        ("own_roots", "expired", "certificate-dates", "has expired"),
        ("own_roots", "wrong_ca", "untrusted-ca", "did not issue"),
        ("own_roots", "plain", "http-registry", "plain HTTP"),
        ("own_roots", "no_scheme", "bad-input", "has no scheme"),
        ("stopped", "no_ip_san", "certificate-name", "has no IP SAN"),
        ("stopped", "incomplete", "incomplete-chain", "CN=Office Issuing CA"),
        ("stopped", "mismatch", "fingerprint-mismatch", "CN=Office Root"),
        ("service", "bad_rotation", "untrusted-ca", "did not issue"),
        ("runtime", "clock", "node-clock", "clock is wrong"),
    ],
)
def test_what_no_ca_can_help_is_refused_by_name(stories, node, case, code, words):
    result = stories[node][case]
    assert (result["status"], result["findings"][-1]["code"]) == ("refused", code)
    assert words in result["msg"]


def test_a_ca_is_fetched_only_by_its_fingerprint(stories, authorities):
    story, root = stories["stopped"], authorities[0]
    assert story["first_use"]["status"] == "refused"
    assert sha256(root) in story["first_use"]["msg"]
    assert story["refuses"]["rc"] == 60
    assert (story["fetched"]["status"], story["fetched"]["proof"]) == ("changed", "reached")
    assert "s_server" in story["works"]["stdout"]
    assert story["works"]["stdout"].replace("\r", "").count("BEGIN CERTIFICATE") == 1


def test_rotation_replaces_the_ca_of_that_name(stories):
    story = stories["host"]
    assert "restart-needed" in [finding["code"] for finding in story["old"]["findings"]]
    assert (story["rotated"]["status"], story["rotated"]["proof"]) == ("changed", "reached")
    assert story["anchors"]["stdout"].replace("\r", "") == registry.CA.read_text() * 2


def test_an_anchor_that_the_bundle_lacks_is_mended(stories):
    story = stories["host"]
    assert (story["mended"]["status"], story["mended"]["files"]) == ("changed", [])
    assert story["works"]["rc"] == 0


def test_a_service_that_fails_anyway_gets_everything_put_back(stories):
    result = stories["service"]["restored"]
    assert (result["status"], [finding["code"] for finding in result["findings"]]) == (
        "restored",
        ["service-failed"],
    )


def test_removal_failure_and_refusal_leave_no_trace(stories, fleet, before):
    assert stories["service"]["added"]["status"] == "changed"
    assert [stories[name]["removed"]["status"] for name in ("host", "service")] == [
        "changed",
        "changed",
    ]
    assert UNKNOWN in stories["host"]["refuses"]["stdout"] + stories["host"]["refuses"]["stderr"]
    assert not agent_works(fleet["service"])
    fleet["service"].run("rm /etc/systemd/system/broken.service")
    for name in ("host", "service", "own_roots", "runtime"):
        assert fleet[name].fingerprint(TOUCHED) == before[name], name
