"""Find the examples in the manual and in the plugins' documentation.

A `console` block holds commands, each followed by the output that the page shows for it. A `yaml`,
`ini` or `text` block that starts with `# NAME` is a file for the reader to save. Any other `yaml`
block is a play, a list of tasks, or variables for the playbook `apply`. Other `text` and `diff`
blocks only illustrate.
"""

import ast
import re
from dataclasses import dataclass

import yaml

from lab import REPOSITORY

# docs/contributing is left out: its commands are the ones that run these tests.
SOURCE_PATTERNS = (
    "README.md",
    "docs/guides/*.md",
    "docs/reference/*.md",
    "roles/*/README.md",
    "plugins/modules/[a-z]*.py",
    "plugins/filter/[a-z]*.py",
)
PRIVATE_MODULE = REPOSITORY / "plugins/modules/step_on_node.py"


@dataclass(frozen=True)
class Command:
    text: str
    shown_output: str


@dataclass(frozen=True)
class File:
    text: str
    path: str


@dataclass(frozen=True)
class Plays:
    text: str


@dataclass(frozen=True)
class Tasks:
    text: str


@dataclass(frozen=True)
class Variables:
    text: str


def examples_by_source():
    """Return the examples of each file that has any, by the file's path in the repository."""
    examples = {}
    for pattern in SOURCE_PATTERNS:
        for path in sorted(set(REPOSITORY.glob(pattern)) - {PRIVATE_MODULE}):
            read = _examples_of_page if path.suffix == ".md" else _examples_of_plugin
            if examples_of_file := read(path):
                examples[str(path.relative_to(REPOSITORY))] = examples_of_file
    return examples


def _examples_of_plugin(path):
    for statement in ast.parse(path.read_text()).body:
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "EXAMPLES":
            return [Tasks(statement.value.value)]
    raise ValueError(f"{path} has no EXAMPLES.")


def _examples_of_page(path):
    examples = []
    for language, text in re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", path.read_text()):
        file_name = re.match(r"# (\S+)\n", text)
        if language == "console":
            examples += _commands(text)
        elif language in ("yaml", "ini") and file_name:
            examples.append(File(text, file_name[1]))
        elif language == "text" and file_name:
            examples.append(File(text.removeprefix(file_name[0]), file_name[1]))
        elif language == "yaml":
            examples.append(_yaml_example(text))
        elif language not in ("text", "diff") or "ansible-playbook" in text:
            raise ValueError(f"{path} has an example that would not be run:\n{text}")
    return examples


def _commands(block):
    before_first_prompt, *entries = re.split(r"(?m)^\$ ", re.sub(r"\\\n +", "", block))
    if before_first_prompt:
        raise ValueError(f"A console block must start with a prompt:\n{block}")
    commands = []
    for entry in entries:
        command, _, shown_output = entry.partition("\n")
        commands.append(Command(command, shown_output))
    return commands


def _yaml_example(text):
    data = yaml.safe_load(text)
    if isinstance(data, dict):
        return Variables(text)
    if data[0].keys() & {"hosts", "ansible.builtin.import_playbook"}:
        return Plays(text)
    return Tasks(text)
