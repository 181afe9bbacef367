"""Which of the variables on a service's command line we may change, and which takes new flags."""

from __future__ import annotations

import posixpath
import re
from collections import Counter

from . import env_file
from .expansion import splitting_variable_name
from .service_command import Service
from .unit_file import is_vendor

# The variables that packages and installers leave to the operator, best first.
_NAMES_FOR_OPERATORS = (
    re.compile(r"\w*EXTRA_(ARGS|FLAGS|OPTS)"),
    re.compile(r"KUBELET_(ARGS|FLAGS|OPTS)|DOCKER_OPTS|OPTIONS"),
)
_NAME_FOR_ANY_FLAGS = re.compile("ARGS|FLAGS|OPTS|OPTIONS")
_USED_NAME = re.compile(r"\$\{?(\w+)")
_WILDCARD_OR_SPECIFIER = re.compile(r"[*?\[%]")


def changeable_names(service: Service) -> set[str]:
    """Return the variables that the command uses only once, and whose value we can set."""
    if not service.expands_variables:
        return set()
    uses: Counter[str] = Counter()
    for word in service.written:
        uses.update(_USED_NAME.findall(word.text))

    names = set()
    for name, count in uses.items():
        variable = service.environment.get(name)
        # No drop-in's Environment= beats an environment file.
        if variable and variable.in_env_file and is_vendor(variable.source.path):
            continue
        if count == 1:
            names.add(name)
    return names


def word_for_new_flags(service: Service) -> int | None:
    """Return the index of the $NAME in ExecStart= that takes new flags, if a variable should."""
    candidates = _candidates_from_last(service)
    for pattern in _NAMES_FOR_OPERATORS:
        for name, index in candidates.items():
            if pattern.fullmatch(name):
                return index

    command_has_flags = any(word.text.startswith("-") for word in service.written[1:])
    if command_has_flags and not is_vendor(service.path):
        return None

    for name, index in candidates.items():
        variable = service.environment.get(name)
        if variable and variable.in_env_file and _NAME_FOR_ANY_FLAGS.search(name):
            return index
    return None


def env_file_for_new_variable(service: Service) -> str | None:
    """Return the path of the last environment file that is the operator's, if there is one."""
    for file in reversed(service.env_files):
        if _WILDCARD_OR_SPECIFIER.search(file.path):
            continue
        if not is_vendor(file.path) and not _is_written_by_kubeadm(file.path):
            return file.path
    return None


def _candidates_from_last(service: Service) -> dict[str, int]:
    """Return the name and index of each $NAME that could take new flags, the last one first."""
    changeable = changeable_names(service)
    candidates: dict[str, int] = {}
    for index in reversed(range(len(service.written))):
        name = splitting_variable_name(service.written[index].text)
        if name is None or name not in changeable or not env_file.NAME.fullmatch(name):
            continue
        variable = service.environment.get(name)
        if variable is None or not _is_written_by_kubeadm(variable.source.path):
            candidates[name] = index
    return candidates


def _is_written_by_kubeadm(path: str) -> bool:
    return posixpath.basename(path) == "kubeadm-flags.env"
