"""The types of the messages hold the node's code to them, and never reach a node's Python."""

import shutil
import subprocess
import sys
import typing
from pathlib import Path

from ansible_collections.nodemend.k8s.plugins.module_utils._protocol import questions
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import stable_answers

ROOT = Path(__file__).parents[3]
MODULE_UTILS = ROOT / "plugins" / "module_utils"

# By file: a piece of its code, and the same with a slip in it.
SLIPS = {
    "_discovery/description.py": ('"env_digests":', '"env_digest":'),
    "_observer.py": ('question["type"] == "reach"', 'question["type"] == "reached"'),
    "_probe/prober.py": ('spec.get("handshake_only"', 'spec.get("only_handshake"'),
    "_read_ahead.py": ('if file and "error" not in file', 'if file and "eror" not in file'),
    "_transaction/activation.py": ('activation.get("fatal_to")', 'activation.get("fatal")'),
    "_transaction/checks.py": ('check["type"] == "pin"', 'check["type"] == "pinned"'),
    "_transaction/disk.py": ('wanted.get("modified_ns")', 'wanted.get("modified")'),
    "_transaction/pulls.py": ('check["missing_image_tells"]', 'check["missing_tells"]'),
    "_transaction/steps.py": ('recorded["size"]', 'recorded["length"]'),
    "_transaction/transaction.py": ('"restored"', '"put back"'),
}

IMPORT_ALL = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
print("\\n".join(sys.modules))
"""


def tags(union):
    hints = [typing.get_type_hints(member) for member in typing.get_args(union)]
    return {typing.get_args(hint["type"])[0] for hint in hints}


def test_a_misspelt_key_or_tag_fails_mypy(tmp_path):
    shutil.copytree(MODULE_UTILS, tmp_path / "node")
    for name, (right, wrong) in SLIPS.items():
        path = tmp_path / "node" / name
        assert right in path.read_text(), name
        path.write_text(path.read_text().replace(right, wrong))

    command = [sys.executable, "-m", "mypy", f"--config-file={ROOT}/pyproject.toml", "node"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    errors = [line for line in done.stdout.splitlines() if ": error: " in line]
    assert {error.split(":")[0].removeprefix("node/") for error in errors} == set(SLIPS)


def test_node_code_imports_no_types_as_it_runs():
    names = []
    for path in MODULE_UTILS.rglob("*.py"):
        if path.parent.name != "_protocol":
            names.append(".".join(path.relative_to(MODULE_UTILS.parent).with_suffix("").parts))

    command = [sys.executable, "-B", "-c", IMPORT_ALL, *names]
    output = subprocess.check_output(command, cwd=MODULE_UTILS.parent, text=True, timeout=60)

    assert "module_utils._observer" in output.split()
    assert "module_utils._protocol" not in output.split()


def test_the_tables_of_questions_agree_with_their_types():
    assert set(questions.ANSWER_TYPES) == tags(questions.Question)
    assert set(stable_answers.STABLE_QUESTIONS) == tags(questions.StableQuestion)
