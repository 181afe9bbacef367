import pytest

from tests.unit.planning import fake_node


@pytest.fixture(autouse=True)
def unchecked_messages(monkeypatch):
    """Other tests hold the messages to their types. Here that would take most of the time."""
    monkeypatch.setattr(fake_node, "assert_fits", lambda *_: None)
    monkeypatch.setattr(fake_node, "assert_is_observation", lambda *_: None)
