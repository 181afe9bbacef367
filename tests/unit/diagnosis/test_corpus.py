"""Other people's files and errors, on an in-memory node. Nothing in them is contacted."""

import json
from pathlib import Path

import pytest

from tests.unit.diagnosis.support import (
    CERTS,
    DAEMON_JSON,
    USES_HOSTS,
    containerd,
    diagnose,
    faults,
    node,
    told,
)
from tests.unit.planning.fake_node import daemon

CORPUS = Path(__file__).parents[3].parent / "shared" / "corpus"
pytestmark = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="The corpus of public reports and files is not here."
)


def test_every_reported_error_is_understood():
    reports = map(json.loads, (CORPUS / "reports.jsonl").read_text().splitlines())
    for symptom in filter(None, (each["symptom"] for each in reports)):
        result = diagnose(containerd(), error=symptom)

        assert result["findings"], symptom
        assert "holds no error" not in told(result, "not-reproduced"), symptom


def test_public_files_are_audited_to_the_end():
    nodes = [
        containerd(path.read_bytes()) for path in sorted(CORPUS.glob("containerd/*.toml"))[::3]
    ]
    nodes += [
        containerd(USES_HOSTS, {f"{CERTS}/a.test/hosts.toml": path.read_bytes()})
        for path in CORPUS.glob("hosts/*")
    ]
    nodes += [
        node(daemon("docker", "26.1.5"), files={DAEMON_JSON: path.read_bytes()})
        for path in CORPUS.glob("docker/*.json")
    ]
    assert len(nodes) > 20
    for fake in nodes:
        result = diagnose(fake)

        assert all(each["fix"] for each in result["findings"] if each["code"] in faults(result))
