"""The catalogue of finding codes is the same as what the code raises and the manual lists."""

import ast
import re
from pathlib import Path

from ansible_collections.nodemend.k8s.plugins.module_utils import _pull_errors
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.catalogue import Code

ROOT = Path(__file__).parents[2]
CODES = {code.value for code in Code}


def is_a_code(target):
    return ast.unparse(target).split(".")[-1] == "code"


def codes_of_node():
    """Node code cannot import the catalogue, so it spells its codes out."""
    expressions = []
    for path in ROOT.glob("plugins/module*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("Failure"):
                expressions.append(node.args[0])
            elif isinstance(node, ast.Assign) and is_a_code(node.targets[0]):
                expressions.append(node.value)

    codes = set()
    while expressions:
        expression = expressions.pop()
        if isinstance(expression, ast.BoolOp):
            expressions += expression.values
        elif isinstance(expression, ast.IfExp):
            expressions += [expression.body, expression.orelse]
        elif isinstance(expression, ast.Constant):
            codes.add(expression.value)
    for code, _pattern in (*_pull_errors._TRANSPORT, *_pull_errors._ANSWERS):
        codes.add(code)
    return {code for code in codes if isinstance(code, str)}


def codes_of_controller():
    codes = set()
    for path in ROOT.glob("plugins/**/*.py"):
        if path.name != "catalogue.py":
            names = re.findall(r"\bCode\.([A-Z_]+)\b", path.read_text())
            codes.update(Code[name].value for name in names)
    return codes


def test_the_manual_explains_each_code_once():
    page = (ROOT / "docs/reference/findings.md").read_text()

    assert sorted(re.findall(r"(?m)^\| `([\w-]+)` \|", page)) == sorted(CODES)


def test_every_code_is_raised_somewhere_and_a_node_sends_no_other():
    assert codes_of_node() | codes_of_controller() == CODES


def test_a_member_is_named_after_its_code():
    for code in Code:
        assert code.name == code.value.upper().replace("-", "_")
