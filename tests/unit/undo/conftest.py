import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import journal


@pytest.fixture(autouse=True)
def journal_directory(tmp_path, monkeypatch):
    """Keep the node's journal in a temporary directory, and return that of its entries."""
    monkeypatch.setattr(journal, "ROOT", str(tmp_path))
    (tmp_path / "changes").mkdir()
    return tmp_path / "changes"
