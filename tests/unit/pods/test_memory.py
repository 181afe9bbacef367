"""The memory of a whole run, against a stand-in. docs/reference/limits.md has the figures."""

import os
import re
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.thoroughness import thorough
from tests.unit.pods.large_cluster import LargeCluster
from tests.unit.rollout.support import node, run

MOST_BYTES = 250_000_000
HOSTS = {f"host{number}": node(meets_plain_http=True) for number in range(5)}


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in listing.read_text().split():
            yield child
            yield from descendants(child)


def sizes(pid):
    """Return its resident size, and the same with each shared page split among its sharers."""
    text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    found = dict(re.findall(r"^(Rss|Pss): +(\d+)", text, re.M))
    return int(found.get("Rss", 0)) * 1024, int(found.get("Pss", 0)) * 1024


@contextmanager
def samples_of_children():
    samples = []
    has_ended = threading.Event()

    def watch():
        while not has_ended.wait(0.05):
            with suppress(OSError):  # one of them has just ended
                samples.append([sizes(pid) for pid in descendants(os.getpid())])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        has_ended.set()
        watcher.join()


@pytest.mark.parametrize(
    ("nodes", "pods", "reason", "forks"),
    [
        (100, 2000, "ImagePullBackOff", 1),
        pytest.param(5000, 100_000, None, 1, marks=thorough),
        pytest.param(5000, 100_000, "ImagePullBackOff", 1, marks=thorough),
        pytest.param(5000, 100_000, "ContainerCreating", 1, marks=thorough),
        pytest.param(5000, 100_000, "ImagePullBackOff", 5, marks=thorough),
    ],
)
def test_a_large_cluster_fits(tmp_path, nodes, pods, reason, forks):
    with LargeCluster(nodes, pods, reason) as api, samples_of_children() as samples:
        given = {"kubeconfig": api.kubeconfig(tmp_path / "kubeconfig"), "registries": []}
        result = run(tmp_path, "playbooks/diagnose.yml", HOSTS, f"--forks={forks}", **given)

    largest = max(resident for sample in samples for resident, _shared in sample)
    together = max(sum(shared for _resident, shared in sample) for sample in samples)
    print(f"Peak: {largest / 1e6:.0f} MB in one process, {together / 1e6:.0f} MB in all")
    assert sum(len(entry["names"]) for entry in result.report["pods"]) == (pods if reason else 0)
    assert largest < MOST_BYTES
    assert len(api.requests) < 50 + pods / 100
    assert len(result.output) < 20_000
    assert (tmp_path / "report/report.json").stat().st_size < 64 * 2**20  # or `mend` refuses it
    if forks > 1 and together >= MOST_BYTES:
        pytest.xfail("Five forks miss the aim together. They take 200 MB with no cluster at all.")
    assert together < MOST_BYTES
