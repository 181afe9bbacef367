"""The versions that `nodemend_upgrade_to` names, in any of the ways that people write them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...module_utils import _limits as limits
from .fields import suggestion
from .findings import BadInput, require_within
from .versions import Version

# The oldest and the newest release of each program whose changes are known.
KNOWN: dict[str, tuple[Version, Version]] = {
    "containerd": ((1, 3), (2, 3)),
    "kubelet": ((1, 20), (1, 35)),
}
_OTHER_NAMES = {"kubernetes": "kubelet", "k8s": "kubelet", "containerd.io": "containerd"}
_NOT_JUDGED = ("docker", "docker-ce", "dockerd", "crio", "cri-o", "k3s", "rke2", "microk8s", "k0s")
_FORM = "Write it as containerd=2.1,kubelet=1.35, with either or both."
_LAST_PATCH = 999
_PUNCTUATION = re.compile(r"""[\s,;{}\[\]"']+|(?<!\S)-(?!\S)""")
_NAME_AND_VERSION = re.compile(
    r"(?P<name>[a-z][\w.-]*?)(?: ?(?:==?|[:@]) ?|[ -])(?P<version>v?\d\S*) ?"
)
# What follows the number is a package's revision, as in 1.35.0-1.1.
_VERSION = re.compile(
    r"v?(\d{1,3})\.(\d{1,3})(?:\.(?:(\d{1,3})(?:[-+~][\w.+~-]+)?|[x*]))?", re.ASCII
)


@dataclass(frozen=True)
class Target:
    program: str
    given: Version  # with two parts or three

    @property
    def version(self) -> Version:
        """A release without a patch number stands for its latest patch."""
        return (*self.given, _LAST_PATCH)[:3]

    @property
    def number(self) -> str:
        return ".".join(map(str, self.given))

    @property
    def is_newer_than_known(self) -> bool:
        return self.given[:2] > KNOWN[self.program][1]

    def __str__(self) -> str:
        return f"{self.program} {self.number}"


Targets = tuple[Target, ...]


def spelt(targets: Targets) -> str:
    return ",".join(f"{target.program}={target.number}" for target in targets)


def read_targets(value: object, label: str) -> Targets:
    """`value` is text, a mapping, or a list of either."""
    if value is None:
        return ()
    require_within(limits.UPGRADE_TO, len(str(value)), label, _FORM)
    targets: dict[str, Target] = {}
    for item in value if isinstance(value, list) else [value]:
        for name, version in _pairs(item, label):
            target = read_target(name, version, label)
            if targets.setdefault(target.program, target) != target:
                raise BadInput(f"{label} has two versions for {target.program}.", "Keep one.")
    return tuple(targets[program] for program in sorted(targets))


def _pairs(item: object, label: str) -> Iterator[tuple[str, object]]:
    if isinstance(item, Mapping):
        yield from ((str(name).strip().lower(), version) for name, version in item.items())
        return
    text = _PUNCTUATION.sub(" ", str(item)).lower()
    rest = " ".join(text.split())
    while rest:
        match = _NAME_AND_VERSION.match(rest)
        if not match:
            raise BadInput(f"In {label}, {rest[:40]!r} is not a program with its version.", _FORM)
        yield match["name"], match["version"]
        rest = rest[match.end() :]


def read_target(name: str, version: object, label: str) -> Target:
    program = _OTHER_NAMES.get(name, name)
    if program in _NOT_JUDGED:
        message = f"{label} names {program}, but only containerd and the kubelet can be judged."
        raise BadInput(message, f"Leave it out, and read the release notes of {program}.")
    if program not in KNOWN:
        message = f"{label} names {program[:40]!r}, which is not a program that can be judged."
        raise BadInput(message, suggestion(program, KNOWN))

    text = str(version).strip().lower()
    if isinstance(version, float) and program == "kubelet":
        text = f"{version:.2f}" if round(version, 1) == version else text  # YAML cut 1.30 to 1.3
    match = _VERSION.fullmatch(text)
    if not match:
        message = (
            f"In {label}, {text[:40]!r} is not a version of {program} with two parts or three."
        )
        raise BadInput(message, _FORM)
    target = Target(program, tuple(int(part) for part in match.groups() if part))
    major, minor = KNOWN[program][0]
    if target.given < (major, minor):
        message = f"{label} has {target}, and the oldest that can be judged is {major}.{minor}."
        raise BadInput(message, "Check the number. In YAML, put it in quotes to keep a last 0.")
    return target
