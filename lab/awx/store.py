"""The stand-in's objects, which it checks at every write."""

from __future__ import annotations

import copy
import re
from collections import defaultdict
from http import HTTPStatus
from pathlib import Path

from . import credentials
from .errors import require
from .kinds import KINDS, LINKS, Json

_LONGEST_NAME = 512
_LOOKS_LIKE_A_PLAY = re.compile(r"(?m)^\s*-?\s*(hosts|(ansible\.builtin\.)?import_playbook):")
_BUILT_IN_TYPES = {"Machine": "ssh", "Vault": "vault", "Source Control": "scm"}
_VAULT_INPUTS = {"fields": [{"id": "vault_id", "type": "string"}]}


class Store:
    def __init__(self, project_folder: Path) -> None:
        """`project_folder` is what a sync of any project would fetch."""
        self.project_folder = project_folder
        self.objects: dict[int, Json] = {}
        self.kinds: dict[int, str] = {}
        self.surveys: dict[int, Json] = defaultdict(dict)
        # The ids of a template's credentials or a node's successors, by its id and the URL's word.
        self.attached: dict[tuple[int, str], list[int]] = defaultdict(list)
        for name, kind in _BUILT_IN_TYPES.items():
            inputs = _VAULT_INPUTS if kind == "vault" else {}
            fields = {"name": name, "kind": kind, "inputs": inputs, "injectors": {}}
            self._add("credential_types", {**fields, "managed": True})

    def find(self, kind: str, /, **wanted: object) -> list[Json]:
        return [
            item
            for number, item in self.objects.items()
            if self.kinds[number] == kind and wanted.items() <= item.items()
        ]

    def named(self, kind: str, name: str) -> Json:
        [item] = self.find(kind, name=name)
        return item

    def related(self, item: Json, word: str) -> list[Json]:
        return [self.objects[number] for number in self.attached[item["id"], word]]

    def create(self, kind: str, /, **fields: object) -> Json:
        blank = {**copy.deepcopy(KINDS[kind].defaults), **dict.fromkeys(KINDS[kind].references)}
        if kind == "credential_types":
            blank["managed"] = False
        return self._add(kind, self._checked(kind, blank, fields))

    def update(self, item: Json, fields: Json) -> None:
        require(not item.get("managed"), "It is built in.", HTTPStatus.FORBIDDEN)
        updated = self._checked(self.kinds[item["id"]], item, fields)
        if self.find("credentials", credential_type=item["id"]):
            is_same = updated["inputs"] == item["inputs"]
            require(is_same, "The type has credentials.", HTTPStatus.FORBIDDEN)
        item.update(updated)

    def _add(self, kind: str, item: Json) -> Json:
        number = len(self.objects) + 1
        self.objects[number] = {**item, "id": number}
        self.kinds[number] = kind
        return self.objects[number]

    def _checked(self, name: str, before: Json, fields: Json) -> Json:
        kind = KINDS[name]
        writable = {*kind.defaults, *kind.references}
        item = before | {key: copy.deepcopy(fields[key]) for key in fields.keys() & writable}
        for key in kind.required:
            require(item[key], f"{key} is required.")
        for key, default in kind.defaults.items():
            is_right = default is None or type(item[key]) is type(default)
            require(is_right, f"{key} has the wrong type.")
        for key, kinds in kind.references.items():
            require(item[key] is None or self.kinds.get(item[key]) in kinds, f"No such {key}.")
        require(len(item.get("name", "")) <= _LONGEST_NAME, "The name is too long.")

        if name == "credential_types":
            credentials.check_type(item)
        elif name == "credentials":
            credentials.check_inputs(item["inputs"], self.objects[item["credential_type"]])
        elif name == "job_templates":
            self._check_job_template(item)
            item["organization"] = self.objects[item["project"]]["organization"]

        if kind.unique_by:
            same = self.find(name, **{key: item[key] for key in kind.unique_by})
            require(all(other is before for other in same), "It exists already.")
        return item

    def _check_job_template(self, template: Json) -> None:
        path = self.project_folder / template["playbook"]
        is_playbook = path.is_file() and _LOOKS_LIKE_A_PLAY.search(path.read_text())
        require(is_playbook, "The project has no such playbook.")
        require(
            template["inventory"] or template["ask_inventory_on_launch"], "It needs an inventory."
        )
        require(template["forks"] >= 0, "forks is negative.")

    def attach(self, item: Json, word: str, number: object) -> None:
        kind = "workflow_job_template_nodes" if word in LINKS else word
        others = self.find(kind, id=number)
        require(others, f"There is nothing with the id {number!r}.")
        [other] = others
        if word in LINKS:
            self._check_link(item, word, other)
        else:
            credentials.check_together([*self.related(item, word), other], self.objects)
        if other["id"] not in self.attached[item["id"], word]:
            self.attached[item["id"], word].append(other["id"])

    def detach(self, item: Json, word: str, number: object) -> None:
        require(number in self.objects, f"There is nothing with the id {number!r}.")
        attached = self.attached[item["id"], word]
        attached[:] = [other for other in attached if other != number]

    def _check_link(self, node: Json, word: str, successor: Json) -> None:
        is_same_workflow = node["workflow_job_template"] == successor["workflow_job_template"]
        require(is_same_workflow, "The nodes are in two workflows.")
        for other_word in set(LINKS) - {word}:
            is_linked = successor in self.related(node, other_word)
            require(not is_linked, "The nodes are linked in another way.")
        require(not self._leads_to(successor, node), "The link would close a cycle.")

    def _leads_to(self, node: Json, goal: Json) -> bool:
        successors = [successor for word in LINKS for successor in self.related(node, word)]
        return node is goal or any(self._leads_to(successor, goal) for successor in successors)
