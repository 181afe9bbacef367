"""The runtime that the contributors' page sketches works, with nothing but its own folder."""

import json
import re
import sys
from pathlib import Path

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils import _runtimes
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import (
    diagnose,
    fix_pause_image,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes import table

from tests.unit.planning.fake_node import FakeNode, daemon, fields

PAGE = Path(__file__).parents[3] / "docs/contributing/architecture.md"
CONFIG = "/etc/exampled/config.json"


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A node whose kubelet uses the sketched runtime, beside a containerd that it does not use."""
    folder = tmp_path / "exampled"
    folder.mkdir()
    (folder / "__init__.py").touch()
    blocks = re.findall(r"(?s)```python\n# _runtimes/exampled/(\S+)\n(.*?)```", PAGE.read_text())
    for name, code in blocks:
        (folder / name).write_text(code)
    monkeypatch.setattr(_runtimes, "__path__", [*_runtimes.__path__, str(tmp_path)])
    monkeypatch.setattr(table, "FOLDERS", (*table.FOLDERS, "exampled"))
    table.declarations.cache_clear()

    yield FakeNode(
        daemon("containerd", "1.7.24"),
        daemon("exampled", "1.0.0"),
        daemon("kubelet", "1.34.0", "--container-runtime-endpoint=unix:///run/exampled.sock"),
        files={CONFIG: '{"pause": "a.test/pause:3.9", "insecure": ["old.test"]}\n'},
    )

    table.declarations.cache_clear()
    for name in list(sys.modules):
        if name.startswith(f"{_runtimes.__name__}.exampled"):
            del sys.modules[name]


def test_a_registry_is_set_restarted_for_and_proven(node):
    entry = {"name": "a.test", "transport": "http", "image": "a.test/app:1"}

    result = node.registries(entry)

    assert (result["runtime"], result["files"]) == ("exampled", [CONFIG])
    assert json.loads(node.text(CONFIG))["http"] == ["a.test"]
    assert result["actions"] == ["restart exampled.service"]
    assert [(proof["type"], proof["socket"]) for proof in node.work["proofs"]] == [
        ("pull", "/run/exampled.sock")
    ]
    assert node.registries(entry)["status"] == "ok"


def test_the_pause_image_is_set(node):
    result = node.run(*fix_pause_image.requests(fields({"pause_image": "b.test/pause:3.10"})))

    assert result["status"] == "changed"
    assert json.loads(node.text(CONFIG))["pause"] == "b.test/pause:3.10"


def test_diagnosis_asks_its_audit(node):
    result = node.run(*diagnose.requests(fields({})))

    [finding] = [finding for finding in result["findings"] if finding["code"] == "ignored-config"]
    assert finding["message"] == "exampled ignores `insecure`."
    assert finding["evidence"] == f"{CONFIG} (for old.test)"
