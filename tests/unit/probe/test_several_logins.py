"""The kubelet goes on to its next login whatever the registry has said to the last."""

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._probe import registry


@pytest.mark.parametrize(
    ("answers", "code"),
    [
        (["image-not-found", None], None),
        (["image-not-found", "unauthorized"], "image-not-found"),
        (["unauthorized", "unauthorized"], "unauthorized"),
    ],
)
def test_the_login_that_gets_furthest_counts(monkeypatch, answers, code):
    by_password = dict(zip(("first", "second"), answers, strict=True))
    monkeypatch.setattr(
        registry, "_probe", lambda spec, *_: {"code": by_password[spec["password"]]}
    )
    more = {"stored": [{"username": "b", "password": "second"}], "providers": []}
    spec = {"url": "https://r.test/v2", "username": "a", "password": "first", "more_logins": more}

    assert registry.probe(spec, {})["code"] == code
