"""Our sentences, which are written for a shell, as they read for someone who launches templates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from .templates import Template, all_templates, credential_type_name, templates_of

_CLUSTER_CREDENTIAL = 'a credential of the type "OpenShift or Kubernetes API Bearer Token"'
# A test holds every sentence of the collection to this table, and the table to them.
PHRASES = {
    " (`-e @login.yml`)": " (or a {credential})",
    ", with `-e @FILE`": ", or choose a {credential}",
    ", from a vault or with -e @file": ", or leave both out and choose a {credential}",
    "Set KUBECONFIG, or give `-e nodemend_kubeconfig=FILE`": f"Add {_CLUSTER_CREDENTIAL}",
    "Give `-e nodemend_kubeconfig=FILE`, or ": f"Add {_CLUSTER_CREDENTIAL}, with ",
    "Give `-e nodemend_context=NAME`": "Set the file's current-context",
    "to the command": "to the launch",
    "with this command (`ca_fingerprint`)": "with this launch",
    "add -K": "give the machine credential a Privilege Escalation Password",
    "-v shows": "Verbosity 1 shows",
    "`ansible NODE -b -m ping`": "Run Command (ping, with privilege escalation) in the inventory",
    "`forks`": "Forks",
    "Give Ansible more forks": "Give the job more Forks",
    "inventory (-i)": "Inventory",
    "--limit": "Limit",
    "a path from the current folder, the inventory or the playbook": (
        "the text itself, or a path in the job's project"
    ),
}
_PLAYBOOK = re.compile(r"(?:(?P<verb>[Rr]un) )?(?:playbooks/(?P<file>\w+)\.yml|`(?P<bare>apply)`)")
_NOTATION = re.compile(
    rf"(?P<phrase>{'|'.join(map(re.escape, PHRASES))})"
    rf"|{_PLAYBOOK.pattern}"
    r"|`-e (?P<option>nodemend_\w+)=(?P<value>[^`]*)`(?P<module_option> \(`[^`]*`\))?"
    r"|(?P<tick>`?)\b(?P<variable>nodemend_\w+)(?P=tick)"
)
_VERBS = {"Run": "Launch ", "run": "launch ", None: ""}


@lru_cache(maxsize=4096)
def reworded(text: str, playbooks: tuple[str, ...]) -> str:
    """`playbooks` are those that the text may be about, the likeliest first."""

    def replacement(match: re.Match[str]) -> str:
        if match["phrase"]:
            credential = f'credential of the type "{credential_type_name()}"'
            return PHRASES[match["phrase"]].format(credential=credential)
        if match["option"]:
            return _answer(match, _templates_in_question(text, playbooks))
        if match["variable"]:
            question = _question(match["variable"], _templates_in_question(text, playbooks))
            return question or match[0]
        templates = templates_of(match["file"] or match["bare"])
        return f'{_VERBS[match["verb"]]}"{templates[0].name}"' if templates else match[0]

    return _NOTATION.sub(replacement, text)


def _templates_in_question(text: str, playbooks: Sequence[str]) -> list[Template]:
    named = [match["file"] or match["bare"] for match in _PLAYBOOK.finditer(text)]
    return [template for name in (*named, *playbooks) for template in templates_of(name)]


def _answer(option: re.Match[str], templates: Sequence[Template]) -> str:
    variable = option["option"]
    value = "PEM_TEXT" if variable == "nodemend_ca" else option["value"]
    template = _first_to_ask(variable, templates)
    if template is None:
        return f"the variable `{variable}: {value}`{option['module_option'] or ''}"
    return f'the answer "{template.questions[variable]}: {value}"{_place(template, templates)}'


def _question(variable: str, templates: Sequence[Template]) -> str | None:
    """The variable is named too, as its value may have come from the inventory."""
    template = _first_to_ask(variable, templates)
    if template is None:
        return None
    # Wanted state belongs in the inventory. Its questions are named after their variables.
    to_go_by = [template] if template in templates else all_templates()
    if any(variable in each.questions.get(variable, "") for each in to_go_by):
        return None
    return f'"{template.questions[variable]}" ({variable}){_place(template, templates)}'


def _first_to_ask(variable: str, templates: Sequence[Template]) -> Template | None:
    if not templates:
        return None
    return next(
        (each for each in (*templates, *all_templates()) if variable in each.questions), None
    )


def _place(template: Template, expected: Sequence[Template]) -> str:
    return "" if template in expected else f' of "{template.name}"'
