"""The embedded registry mirror, which shares the images of each registry that has a key in `mirrors`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..._core import names
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.wording import some_of
from ..._planning.draft import Draft
from ..._planning.plan import Plan
from .options import Options
from .registries_file import RegistriesFile

OPTION = "embedded-registry"

# The mirror is served on the supervisor's port of each node.
_OWN_MIRROR = re.compile(
    rb"https://(?:127\.0\.0\.1|\[::1\]):(?:6443|6444|9345)/v2|/agent/server-ca\.crt"
)


@dataclass(frozen=True)
class StartsSharing(Disruption):
    registries: tuple[str, ...]

    def describe(self) -> str:
        listed = some_of(self.registries)
        return f"with {OPTION} on, a key in `mirrors` shares images of {listed} between nodes with no login"

    def way_out(self) -> str:
        return "A private registry on HTTPS needs only its CA and login, which share nothing."


@dataclass(frozen=True)
class EndsSharing(Disruption):
    registries: tuple[str, ...]

    def describe(self) -> str:
        return f"with {OPTION} on, the node would stop sharing images of {some_of(self.registries)} with other nodes"

    def way_out(self) -> str:
        return "To go on sharing, give `mirrors: []` and `remove` in place of `state: absent`."


def is_on(files: Draft, options: Options) -> bool:
    """It is a server's option for the whole cluster. An agent shows it only in the files that it generates."""
    if options.is_on(OPTION):
        return True
    generated = files.glob(f"{options.generated_directory}/certs.d/*/hosts.toml")
    return any(_OWN_MIRROR.search(files.content(path) or b"") for path in generated)


def guard_sharing(plan: Plan, options: Options, after: RegistriesFile) -> None:
    before = RegistriesFile(plan.before, options)
    started, ended = _shared_only_by(after, before), _shared_only_by(before, after)
    if not (started or ended):
        return
    if is_on(plan.before, options):
        if started:
            plan.disruptions.append(StartsSharing(started))
        if ended:
            plan.disruptions.append(EndsSharing(ended))
    elif started and not options.is_server and not plan.before.names(options.generated_directory):
        message = (
            f"This agent has never run, so it is not known whether its cluster has {OPTION} on."
        )
        fix = (
            "If it has, other nodes can fetch this node's images of these registries with no login."
        )
        plan.warn(Code.NOT_PROVEN, message, fix, some_of(started))


def _shared_only_by(file: RegistriesFile, other: RegistriesFile) -> tuple[str, ...]:
    others = other.section("mirrors")
    if names.EVERY_OTHER in others:
        return ()
    return tuple(
        name
        for name in file.section("mirrors")
        if name not in others and not names.is_loopback(name)
    )
