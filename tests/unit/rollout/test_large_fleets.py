"""What makes a run on many nodes bearable: its progress, and code that is compiled only once."""

import re

from tests.unit.rollout.support import PLAYBOOK, ROLE, node, play, run


def progress(done):
    return re.findall(r"(?m)^nodemend: (batch.*)", done.output)


def test_each_batch_says_how_far_the_rollout_has_come_until_it_stops(tmp_path):
    hosts = {name: node() for name in "abcdefg"}
    hosts |= dict.fromkeys("bd", node(apply="restored"))

    done = run(tmp_path, PLAYBOOK, hosts, serial=2, max_failures=1)

    assert done.statuses["f"] == "not_attempted"
    assert progress(done) == [
        "batch 1 of 4. Nodes: 0 done, 7 left.",
        "batch 2 of 4. Nodes: 1 done, 6 left.",
        "batch 3 of 4. Nodes: 3 done (1 failed), 4 left.",
    ]


def test_a_role_counts_the_batches_of_its_play(tmp_path):
    done = run(tmp_path, play(ROLE, serial=2), {name: node() for name in "abc"})

    assert progress(done) == ["batch 1. Nodes: 0 done, 3 left.", "batch 2. Nodes: 2 done, 1 left."]


def test_only_the_first_worker_compiles_the_code_that_is_imported_late(tmp_path):
    done = run(tmp_path, PLAYBOOK, {name: node(logs_imports=True) for name in "abc"}, "--forks=1")

    compiled = {event["host"]: event["names"] for event in done.events if "names" in event}
    assert any("._runtimes.docker.planner" in name for name in compiled["a"])
    assert compiled["b"] == compiled["c"] == []
