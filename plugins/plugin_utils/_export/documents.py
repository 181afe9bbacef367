"""The text of each file of an export, by its path in the folder."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection
from functools import cache
from typing import Any

import yaml

from .._core import references
from .._core.wording import some_of
from .record import Record
from .state import Variables
from .variables import Template, split, with_hosts_inside

OUR_NAME = "nodemend.yml"
GROUP_FILE = f"group_vars/all/{OUR_NAME}"
RECORD_FILE = "nodemend-record.txt"
# In an inventory's folder, Ansible passes over the files whose names end in .txt.
SECRETS_FILE = "nodemend-secrets.txt"
OMISSIONS_FILE = "nodemend-not-exported.txt"
SOURCE_FILE = "nodemend-inventory.yml"

# Ansible also looks for a host's variables under its name with a suffix of YAML.
_FIT_FOR_A_PATH = re.compile(r"(?!.*\.(?:ya?ml|json)$)[^/\\.\x00-\x1f][^/\\\x00-\x1f]*", re.DOTALL)
_LONGEST_NAME = 250
_JINJA = re.compile(r"\{[{%#]|#jinja2")
_SOURCE = "# This file lets Ansible take the folder for an inventory. It adds no host.\nall:\n"
_SECRETS_HEAD = (
    "# Copy these to a file of your own, such as group_vars/all/vault.yml, fill them in, and\n"
    "# encrypt it. Until then a node keeps its own secret, and one that has none is refused.\n"
    "# Ansible does not read a new group_vars/all.yml, since the directory of that name hides it.\n"
)
_NOT_SEEN = "The host has not been exported, so it gets none of the common variables."


class _Literal(str):
    pass


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


_Dumper.add_representer(
    _Literal, lambda dumper, text: dumper.represent_scalar("!unsafe", str(text), style='"')
)
_Dumper.add_representer(
    Template,
    lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style='"'),
)


def documents(record: Record) -> dict[str, str]:
    common, by_host = split(record.hosts)
    odd_names = _unfit_for_paths(record.hosts)
    common = with_hosts_inside(common, {host: by_host[host] for host in odd_names & by_host.keys()})

    @cache
    def host_text(variables: str, is_exported: bool) -> str:
        return ("" if is_exported else f"# {_NOT_SEEN}\n") + _as_yaml(json.loads(variables))

    texts = {RECORD_FILE: record.as_text()}
    for host in sorted(by_host.keys() - odd_names):
        text = host_text(json.dumps(by_host[host]), record.hosts[host].is_exported)
        texts[f"host_vars/{host}/{OUR_NAME}"] = text
    texts[GROUP_FILE] = _as_yaml(common)
    texts[SOURCE_FILE] = _SOURCE
    lists = {SECRETS_FILE: _secrets(record), OMISSIONS_FILE: _omissions(record)}
    return texts | {path: text for path, text in lists.items() if text}


def references_in(record: Record) -> list[str]:
    return sorted({name for host in record.hosts.values() for name in host.references.values()})


def _unfit_for_paths(hosts: Collection[str]) -> set[str]:
    counts = Counter(host.casefold() for host in hosts)  # some file systems know no case
    return {
        host
        for host in hosts
        if not (host.isprintable() and _FIT_FOR_A_PATH.fullmatch(host))
        or len(host.encode()) > _LONGEST_NAME
        or counts[host.casefold()] > 1
    }


def _as_yaml(variables: Variables) -> str:
    text: str = yaml.dump(_marked(variables), Dumper=_Dumper, sort_keys=False, width=10**6)
    return f"---\n{text}"


def _marked(value: Any) -> Any:
    """Return the value with its references as templates, and all other text kept from being one."""
    if isinstance(value, dict) and value.keys() == {"reference", "before", "after"}:
        return Template(value["before"] + references.template(value["reference"]) + value["after"])
    if isinstance(value, dict):
        return {key: _marked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_marked(item) for item in value]
    if isinstance(value, str) and not isinstance(value, Template) and _JINJA.search(value):
        return _Literal(value)
    return value


def _secrets(record: Record) -> str:
    hosts_by_name: dict[str, list[str]] = {}
    for host in sorted(record.hosts):
        for name in record.hosts[host].references.values():
            hosts_by_name.setdefault(name, []).append(host)
    blocks = [
        f'\n# {_one_line(record.purposes[name])}\n# On {_one_line(some_of(hosts))}\n{name}: ""\n'
        for name, hosts in sorted(hosts_by_name.items())
    ]
    return _SECRETS_HEAD + "".join(blocks) if blocks else ""


def _omissions(record: Record) -> str:
    lines = []
    for name, host in sorted(record.hosts.items()):
        omissions = host.omissions if host.is_exported else [_NOT_SEEN]
        if omissions:
            lines += ["", _one_line(name), *(f"  {_one_line(each)}" for each in omissions)]
    return "".join(f"{line}\n" for line in lines)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
