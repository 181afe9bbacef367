"""Every example in the manual runs on real nodes, succeeds, and prints what its page shows."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import REPOSITORY, control
from molecule.docs.tests.examples import Command, examples_by_source
from molecule.docs.tests.reader import Reader, error_codes_in, matches

EXAMPLES = examples_by_source()

# The sources that run on each group of nodes, in order. Groups run at the same time.
READING_ORDER = {
    ("worker1", "worker2"): [
        "docs/guides/getting-started.md",
        "docs/guides/rollouts-and-undo.md",
        "README.md",
    ],
    ("worker3",): [
        "docs/guides/diagnose.md",
        "docs/guides/awx.md",
        "roles/diagnose/README.md",
        "plugins/modules/diagnose.py",
        "plugins/modules/node_info.py",
        "plugins/filter/explain_error.py",
    ],
    ("worker4",): [
        "docs/guides/registries.md",
        "docs/reference/rollouts.md",
        "plugins/modules/rollback.py",
        "plugins/modules/kubelet_args.py",
        "plugins/modules/kubelet_config.py",
        "plugins/modules/cgroup_driver.py",
        "docs/reference/kubelet.md",
    ],
    ("worker5",): [
        "docs/guides/pause-image.md",
        "roles/pause_image/README.md",
        "plugins/modules/pause_image.py",
        "plugins/modules/containerd_registry.py",
        "roles/node/README.md",
        "plugins/modules/containerd_config.py",
    ],
    ("worker6",): [
        "docs/reference/registry-settings.md",
        "docs/guides/ca-trust.md",
        "roles/ca_trust/README.md",
        "plugins/modules/ca_trust.py",
        "docs/guides/preload-images.md",
        "roles/preload_images/README.md",
        "plugins/modules/preload_images.py",
    ],
    ("worker7",): [
        "docs/guides/pod-network.md",
        "roles/pod_network/README.md",
        "plugins/modules/pod_network.py",
    ],
    ("worker9",): [
        "docs/guides/upgrades.md",
        "docs/guides/export.md",
        "docs/guides/proxy.md",
        "roles/runtime_proxy/README.md",
        "plugins/modules/runtime_proxy.py",
    ],
    ("microk8s", "docker"): [
        "plugins/modules/registries.py",
        "roles/registries/README.md",
        "docs/reference/variables.md",
        "plugins/modules/docker_daemon.py",
        "plugins/modules/microk8s_args.py",
    ],
}
ON_A_CLUSTER = "docs/guides/cluster.md"  # molecule/cluster follows it
# These modules fail on a node with another runtime.
ONLY_ON = {
    "plugins/modules/docker_daemon.py": ("docker",),
    "plugins/modules/microk8s_args.py": ("microk8s",),
}

# How each command that the lab cannot run starts, and why it cannot.
NOT_RUN = {
    "pip install": "The test environment has its packages already, from the lock file.",
    "make ": "It starts a lab of its own.",
    "ansible-builder build": "The lab cannot fetch the base image.",
    "podman push": "There is no image to push.",
    "ansible-galaxy collection install awx.awx": "The lab cannot reach Galaxy.",
    "export CONTROLLER_HOST": "The lab has no AWX.",
    "ansible-playbook awx/configure.yml": "The lab has no AWX. molecule/packaging uses a stand-in.",
}

# An example with none of these must change a node, or it would have shown nothing.
READ_ONLY = ("diagnose", "node_info", "explain_error")


def is_run(example):
    return not example.text.startswith(tuple(NOT_RUN))


def is_read_only(example):
    lists_changes = example.text.endswith("playbooks/rollback.yml")
    # By then the README's first command has mended its nodes. The guide's `mend` changes one.
    mends_nothing = "playbooks/mend.yml" in example.text and not example.shown_output
    return lists_changes or mends_nothing or any(word in example.text for word in READ_ONLY)


@pytest.fixture(scope="module")
def installed(lab, tmp_path_factory):
    """A collections path, with the collection installed as the README says."""
    folder = tmp_path_factory.mktemp("collections")
    command = ["ansible-galaxy", "collection", "install", "--offline", "."]
    done = control.run_command(command, {"ANSIBLE_COLLECTIONS_PATH": str(folder)}, REPOSITORY)
    assert done.ok, done.stdout
    return folder


@pytest.fixture(scope="module")
def outcomes(fleet, installed, tmp_path_factory):
    """For each source, what came of each of its examples."""
    readers = {}
    for nodes, sources in READING_ORDER.items():
        for source in sources:
            folder = tmp_path_factory.mktemp("reader")
            readers[source] = Reader(folder, ONLY_ON.get(source, nodes), installed)

    outcomes = {}

    def follow(sources):
        for source in sources:
            examples = [example for example in EXAMPLES[source] if is_run(example)]
            outcomes[source] = readers[source].follow(examples)

    with ThreadPoolExecutor(max_workers=len(READING_ORDER)) as pool:
        list(pool.map(follow, READING_ORDER.values()))
    return outcomes


def test_every_source_with_examples_is_followed_once():
    followed = [ON_A_CLUSTER]
    for sources in READING_ORDER.values():
        followed += sources
    assert sorted(followed) == sorted(EXAMPLES)


@pytest.mark.parametrize("start", NOT_RUN)
def test_a_command_that_is_not_run_is_still_in_the_manual(start):
    texts = []
    for examples in EXAMPLES.values():
        texts += [example.text for example in examples]
    assert any(text.startswith(start) for text in texts)


@pytest.mark.parametrize("source", [source for source in EXAMPLES if source != ON_A_CLUSTER])
def test_the_examples_succeed_and_print_what_is_shown(outcomes, source):
    assert outcomes[source]
    for outcome in outcomes[source]:
        print(outcome.example.text, outcome.output, sep="\n")

    for outcome in outcomes[source]:
        example = outcome.example
        shown = example.shown_output if isinstance(example, Command) else ""

        assert outcome.rc == 0, example.text
        assert outcome.error_codes == error_codes_in(shown), example.text
        assert outcome.changed != is_read_only(example), example.text
        assert not shown or matches(shown, outcome.output), example.text
