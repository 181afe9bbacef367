"""What the main job proposes when no registry is named."""

import json

from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.suggestion import (
    SuggestRegistries,
)

from tests.unit.planning.fake_node import FakeNode, daemon, error_of

LINE = 'Get "https://{}/v2/": http: server gave HTTP response to HTTPS client'


def suggested(*logged):
    config = json.dumps({"insecure-registries": ["mended.test:5000"]})
    log = {"docker.service": [LINE.format(name) for name in logged]}
    node = FakeNode(
        daemon("docker", "26.1.5"),
        files={"/etc/docker/daemon.json": config},
        answers={"log": lambda _question: log},
    )
    return error_of(node.run(SuggestRegistries()))


def test_a_registry_that_is_set_up_already_is_left_out():
    both = suggested("mended.test:5000", "new.test:5000")

    assert "nodemend_registry=new.test:5000" in both
    assert "mended.test" not in both + suggested("mended.test:5000")
