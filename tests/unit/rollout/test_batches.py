from ansible_collections.nodemend.k8s.plugins.plugin_utils._rollout.batches import (
    DEFAULT_SERIAL,
    Waiting,
    batches,
)


def node(name, runtime="containerd", changes=True, goes_alone=False):
    return Waiting(name, runtime, changes, goes_alone)


def test_each_runtime_has_a_canary_that_really_changes():
    nodes = [node("same", changes=False), node("c1"), node("c2"), node("d1", "docker")]
    assert batches(nodes, DEFAULT_SERIAL) == [["c1"], ["d1"], ["same", "c2"]]


def test_batches_grow_and_the_last_size_repeats():
    nodes = [node(str(number)) for number in range(300)]
    assert [len(batch) for batch in batches(nodes, DEFAULT_SERIAL)] == [1, 5, 25, 100, 100, 69]
    assert [len(batch) for batch in batches(nodes, ["2", "50%"])] == [1, 2, 150, 147]


def test_control_planes_go_last_and_alone_and_an_agent_is_the_canary():
    nodes = [
        node("s1", "k3s", goes_alone=True),
        node("s2", "k3s", goes_alone=True),
        *(node(n, "k3s") for n in "abc"),
    ]
    assert batches(nodes, DEFAULT_SERIAL) == [["a"], ["b", "c"], ["s1"], ["s2"]]


def test_a_control_plane_is_no_canary_even_for_a_runtime_of_its_own():
    nodes = [node("s1", "docker", goes_alone=True), node("a"), node("b")]
    assert batches(nodes, DEFAULT_SERIAL) == [["a"], ["b"], ["s1"]]
