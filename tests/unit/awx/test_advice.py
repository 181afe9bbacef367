"""Under AWX, advice names templates and questions. The sentences are found in the source itself."""

import ast
import importlib
import re
from pathlib import Path

import pytest
from ansible.inventory.manager import split_host_pattern
from ansible_collections.nodemend.k8s.plugins.plugin_utils._awx.events import event_texts
from ansible_collections.nodemend.k8s.plugins.plugin_utils._awx.job import Job
from ansible_collections.nodemend.k8s.plugins.plugin_utils._awx.sentences import PHRASES
from ansible_collections.nodemend.k8s.plugins.plugin_utils._awx.templates import (
    all_templates,
    templates_of,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.catalogue import Code
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import Finding
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fixes import RunPlaybook
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.node_result import NodeResult
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import variables
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.advice import Vocabulary
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.commands import Commands
from hypothesis import given, settings
from hypothesis import strategies as st

PLUGINS = Path(__file__).parents[3] / "plugins"
PLAYBOOKS = sorted({template.playbook for template in all_templates()})
FLEET = [f"worker-{number}.cluster.test" for number in range(5000)]
FOR_A_SHELL = re.compile(
    r"(?<![\w-])(-e |-K\b|-v+\b|\(-i\)|--(check|diff|limit|forks|ask-|become|vault-))"
    r"|playbooks/|ansible-playbook |`ansible |(to the|with this|the same) command"
)
# Commands' own wording, which Launches replaces; and the error for a mistyped command line.
ONLY_AT_A_SHELL = ("run the same command", "A value that was given with -e", "The shell takes one")


def texts_in(tree):
    """Yield each string but the docstrings. A label in an f-string becomes its variable."""
    if isinstance(tree, ast.Expr) and isinstance(tree.value, ast.Constant):
        return
    if isinstance(tree, ast.Constant) and isinstance(tree.value, str):
        yield tree.value
    elif isinstance(tree, ast.JoinedStr):
        yield "".join(map(spelt, tree.values))
    else:
        for child in ast.iter_child_nodes(tree):
            yield from texts_in(child)


def spelt(part):
    if isinstance(part, ast.Constant):
        return part.value
    label = re.fullmatch(r"\w+\.label\('(\w+)'\)", ast.unparse(part.value))
    return f"nodemend_{label[1]}" if label and label[1] in variables._INPUTS else "X"


@pytest.fixture(scope="module")
def texts_by_file():
    folders = ("action", "module_utils", "plugin_utils")
    paths = [path for folder in folders for path in (PLUGINS / folder).rglob("*.py")]
    # These two hold the notations themselves.
    paths = [path for path in paths if path.parent.name != "_awx" and path.name != "advice.py"]
    return {path: list(texts_in(ast.parse(path.read_text()))) for path in paths}


@pytest.fixture(scope="module")
def sentences(texts_by_file):
    texts = {text for texts in texts_by_file.values() for text in texts}
    return sorted(text for text in texts if " " in text and not text.startswith(ONLY_AT_A_SHELL))


def reads(playbook):
    package = variables.__package__
    return (*importlib.import_module(f"{package}.{playbook}").VARIABLES, *variables.ROLLOUT)


def asked(playbook):
    return {name for template in templates_of(playbook) for name in template.questions}


def job(playbook, **more):
    return Job.read({"awx_job_id": 7, "awx_inventory_name": "Nodes", **more}, playbook)


def launches(playbook="diagnose", **more):
    return job(playbook, **more).launches(Commands(["hosts"], None, FLEET, Path("unused")))


def told(text, playbook):
    finding = Finding(Code.BAD_INPUT, "error", "It is wrong.", text)
    return job(playbook).reworded(Vocabulary(playbook, reads(playbook), ()).respelt(finding)).fix


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_each_variable_that_advice_names_is_asked_for(playbook, sentences, texts_by_file):
    named = {name for text in sentences for name in re.findall(r"nodemend_(\w+)", text)}
    for path, texts in texts_by_file.items():
        if "RunPlaybook(" in path.read_text():
            named |= variables._INPUTS & set(texts)
    assert {"prove", "timeout", "runtime", "hosts", "containerd_config"} <= named

    named &= set(reads(playbook))
    named -= {"kubeconfig", "context"}  # a credential takes their place
    if playbook in ("diagnose", "export"):
        # Advice sends wanted state to `apply`, and these two have no rollout to stop.
        named -= {*variables.WANTED_STATE, "max_failures", "serial"}
    if playbook == "mend":
        named -= set(variables.WANTED_STATE)
    assert {f"nodemend_{name}" for name in named} - asked(playbook) == set()


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_no_sentence_is_left_for_a_shell(playbook, sentences):
    advice = [text for text in sentences if FOR_A_SHELL.search(text) or "nodemend_" in text]
    reworded = [told(text, playbook) for text in advice]

    assert len(advice) > 50
    assert [text for text in reworded if FOR_A_SHELL.search(text)] == []
    assert [text for text in reworded if "the variable `" in text] == []
    left = {name for text in reworded for name in re.findall(r'(?<!" \()nodemend_(\w+)', text)}
    assert left <= set(variables.WANTED_STATE)


def test_each_phrase_is_still_in_some_sentence(sentences):
    assert [phrase for phrase in PHRASES if not any(phrase in text for text in sentences)] == []


@pytest.mark.parametrize(
    ("playbook", "text", "expected"),
    [
        ("apply", "Add `-e nodemend_prove=false` (`prove`).", 'Add the answer "Prove it: false".'),
        (
            "rollback",
            "Add `-e nodemend_ca_service=x`.",
            'Add the answer "Service to restart: x" to "nodemend: Trust a CA".',
        ),
        (
            "diagnose",
            "Run playbooks/fix_pause_image.yml with nodemend_pause_image set.",
            'Launch "nodemend: Fix the pause image" with "Pause image" (nodemend_pause_image) set.',
        ),
        ("diagnose", "nodemend_pause_image is a tag.", "nodemend_pause_image is a tag."),
        (
            "diagnose",
            "Give nodemend_username.",
            'Give "Registry user name" (nodemend_username) '
            'of "nodemend: Fix an insecure registry".',
        ),
        ("rollback", "nodemend_change is no id.", '"Change to undo" (nodemend_change) is no id.'),
        ("apply", "nodemend_change is no id.", '"Id for this change" (nodemend_change) is no id.'),
    ],
)
def test_a_variable_becomes_the_question_of_the_right_template(playbook, text, expected):
    assert told(text, playbook) == expected


def test_a_role_or_a_module_has_no_survey_of_ours():
    findings = [
        Finding(Code.DNS, "error", "No.", "Add `-e nodemend_prove=false` (`prove`)."),
        Finding(Code.DNS, "error", "No.", RunPlaybook("diagnose", {"pull": True})),
    ]

    result = job(None).for_task(NodeResult("id", "refused", findings), "edge 1")

    assert [finding.fix for finding in result.findings] == [
        "Add the variable `nodemend_prove: false` (`prove`).",
        'Launch "nodemend: Diagnose" with Really pull the images: true; Inventory: Nodes; '
        "Limit: edge 1,",
    ]


def test_a_fix_names_the_template_that_asks_for_its_variables():
    with_settings = RunPlaybook("apply", {"containerd_config": {"a.b": []}})

    assert launches().word(RunPlaybook("apply"), ["a", "b"]) == (
        'Launch "nodemend: Apply the inventory" with Inventory: Nodes; Limit: a,b'
    )
    assert launches().word(with_settings) == (
        'Launch "nodemend: Apply other settings" with '
        'Keys of config.toml (nodemend_containerd_config): {"a.b": []}; Inventory: Nodes'
    )


def test_a_slice_never_takes_its_own_nodes_for_the_whole_fleet():
    assert launches().word(RunPlaybook("apply"), FLEET).endswith("Inventory: Nodes")
    assert FLEET[-1] in launches(awx_workflow_job_id=6).word(RunPlaybook("apply"), FLEET)


@pytest.mark.parametrize(("count", "field"), [(2, "Limit"), (500, "Limit"), (4999, "Hosts")])
def test_the_hosts_to_go_on_with_can_be_copied_from_the_output(count, field):
    shown = "".join(launches().pieces(launches().repeat_on(FLEET[:count])))

    assert split_host_pattern(shown.partition(f"  {field}: ")[2]) == FLEET[:count]


@settings(max_examples=50)
@given(st.lists(st.tuples(st.sampled_from(["", "x", "a b ", "é,"]), st.integers(0, 1100))))
def test_every_event_fits_and_none_loses_a_character(runs):
    text = "\n".join(word * count for word, count in runs)

    events = event_texts(text)

    assert all(len(event.replace("\n", "\r\r\n")) <= 1024 for event in events)
    assert "".join(events).replace("\n", "") == text.replace("\n", "")


def test_short_lines_share_an_event_and_no_event_ends_in_a_blank_line():
    text = "\n" + "\n\n".join(["x" * 400] * 5) + "\n"

    events = event_texts(text)

    assert len(events) == 3
    assert "".join(events) == text
    assert not any(event.endswith("\n\n") for event in events)
