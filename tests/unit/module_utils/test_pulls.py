"""The pull proof against a stand-in for a runtime's client. The lab has the real runtimes."""

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.containers import Container
from ansible_collections.nodemend.k8s.plugins.module_utils._clients.errors import (
    DaemonError,
    NoAnswer,
)
from ansible_collections.nodemend.k8s.plugins.module_utils._discovery import live
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import (
    checks,
    journal,
    probing,
    pulled_images,
)
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction.failure import Failure

TAG, DIGEST = "r.test/app:1", "sha256:" + "1" * 64
BY_DIGEST = f"r.test/app@{DIGEST}"
CHECK = {
    "type": "pull",
    "api": "cri",
    "socket": "/nowhere.sock",
    "unit": None,
    "timeout": 1,
    "image": TAG,
    "repository": "r.test/app",
    "digest": None,
    "is_pause_image": False,
    "pins": False,
    "resolvers": [{"repository": "app"}],
    "env": {},
    "missing_image_tells": True,
    "logged_hosts": [],
    "registry": "r.test",
    "login_is_optional": False,
}


class Store:
    """Whatever it pulls is the image "new". As in CRI, removing one name removes the image."""

    def __init__(self):
        self.names, self.pulled, self.used = {}, [], []
        self.missing_tag_error = "r.test/app/absent:none: not found"
        self.is_frozen = self.freezes_after_a_pull = False

    def ping(self):
        if self.is_frozen:
            raise NoAnswer("no answer")

    def image_ids(self):
        self.ping()
        return list(self.names.values())

    def image(self, name):
        self.ping()
        if name not in self.names:
            return None
        same = [other for other, image_id in self.names.items() if image_id == self.names[name]]
        return {"id": self.names[name], "pinned": False, "tags": same, "digests": []}

    def pull(self, name, login=None, timeout=0):
        if "nodemend-probe" in name:
            raise DaemonError(self.missing_tag_error)
        self.pulled.append(name)
        self.names[name] = "new"
        self.is_frozen = self.freezes_after_a_pull

    def remove_image(self, name):
        self.names = {
            other: image_id
            for other, image_id in self.names.items()
            if image_id != self.names[name]
        }

    def containers(self):
        return [Container("owner", image_id, "") for image_id in self.used]


@pytest.fixture
def store(monkeypatch, tmp_path):
    client = Store()
    monkeypatch.setattr(journal, "ROOT", str(tmp_path))
    monkeypatch.setattr(live, "client", lambda *arguments: client)
    found = {"digest": DIGEST, "code": None, "step": None}
    monkeypatch.setattr(probing, "probe", lambda spec, env: found | spec.get("outcome", {}))
    return client


def test_a_runtime_that_cannot_resolve_tags_fails_and_keeps_nothing(store):
    store.missing_tag_error = "http: server gave HTTP response to HTTPS client"
    with pytest.raises(Failure) as failure:
        checks.Checks().run_all([CHECK])
    assert (failure.value.report["code"], store.pulled, store.names) == (
        "http-registry",
        [BY_DIGEST],
        {},
    )


def test_a_cache_that_fails_on_any_missing_image_is_no_fault(store):
    store.missing_tag_error = "unexpected status: 502 Bad Gateway"
    with pytest.raises(Failure):
        checks.Checks().run_all([CHECK])
    checks.Checks().run_all([with_probe(code="unreachable", step="manifest")])
    assert store.pulled == [BY_DIGEST] * 2


def with_probe(**outcome):
    return {**CHECK, "resolvers": [{"repository": "app", "outcome": outcome}]}


def test_where_our_look_up_fails_the_runtime_pulls_the_tag_and_it_goes_again(store):
    run = checks.Checks()
    run.run_all([with_probe(digest=None, code="unauthorized")])
    assert (store.pulled, store.names, run.shortfalls) == ([TAG], {}, [])


def test_a_tag_that_the_node_has_is_not_pulled_even_then(store):
    store.names = {TAG: "old"}
    run = checks.Checks()
    run.run_all([with_probe(digest=None, code="unauthorized")])
    assert (store.pulled, store.names) == ([], {TAG: "old"})
    assert run.shortfalls == [{"subject": TAG, "proof": "reached", "reason": "tag-in-use"}]


@pytest.mark.parametrize(
    ("had", "pulled"),
    [
        ({}, [BY_DIGEST, TAG]),
        ({TAG: "old"}, [BY_DIGEST]),
        ({"other.test/app:9": "new"}, [BY_DIGEST]),
    ],
)
def test_through_mirrors_the_tag_is_pulled_only_if_it_goes_again(store, had, pulled):
    store.names = dict(had)
    checks.Checks().run_all([{**CHECK, "missing_image_tells": False}])
    assert store.pulled == pulled
    assert {name: image_id for name, image_id in store.names.items() if "@" not in name} == had


def test_an_image_with_a_container_stays(store):
    store.used = ["new"]
    checks.Checks().run_all([CHECK])
    assert store.names == {BY_DIGEST: "new"}


def test_the_pause_image_stays_though_another_proof_pulled_it_too(store):
    checks.Checks().run_all(
        [CHECK, {**CHECK, "image": BY_DIGEST, "digest": DIGEST, "is_pause_image": True}]
    )
    assert store.names == {BY_DIGEST: "new"}


def test_what_a_frozen_runtime_kept_is_reported_and_then_removed(store):
    store.freezes_after_a_pull = True
    with pytest.raises(Failure, match="stopped answering"):
        checks.Checks().run_all([CHECK])
    assert pulled_images.remove_leftovers() == [BY_DIGEST]

    store.is_frozen = False

    assert (pulled_images.remove_leftovers(), store.names) == ([], {})
