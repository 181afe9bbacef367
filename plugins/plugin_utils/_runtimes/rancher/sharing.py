"""The embedded mirror, which shares the images of each registry that has a key in `mirrors`."""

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
_EMBEDDED_MIRROR = re.compile(
    rb"https://(?:127\.0\.0\.1|\[::1\]):(?:6443|6444|9345)/v2|/agent/server-ca\.crt"
)


@dataclass(frozen=True)
class StartsSharing(Disruption):
    registries: tuple[str, ...]

    def describe(self) -> str:
        return (
            f"with {OPTION} on, a key in `mirrors` shares images of {some_of(self.registries)} "
            "between nodes with no login"
        )

    def way_out(self) -> str:
        return "A private registry on HTTPS needs only its CA and login, which share nothing."


@dataclass(frozen=True)
class EndsSharing(Disruption):
    registries: tuple[str, ...]

    def describe(self) -> str:
        return (
            f"with {OPTION} on, the node would stop sharing images of {some_of(self.registries)} "
            "with other nodes"
        )

    def way_out(self) -> str:
        return "To go on sharing, give `mirrors: []` and `remove` in place of `state: absent`."


def is_on(files: Draft, options: Options) -> bool:
    if options.is_on(OPTION):
        return True
    # It is a server's option for the whole cluster. An agent shows it only in generated files.
    hosts_files = files.glob(f"{options.generated_directory}/certs.d/*/hosts.toml")
    return any(_EMBEDDED_MIRROR.search(files.content(path) or b"") for path in hosts_files)


def guard_sharing(plan: Plan, options: Options, after: RegistriesFile) -> None:
    """Add a disruption to the plan if its edit changes which registries are shared."""
    before = RegistriesFile(plan.before, options)
    started = _shared_only_by(after, before)
    ended = _shared_only_by(before, after)
    if not started and not ended:
        return

    if is_on(plan.before, options):
        if started:
            plan.disruptions.append(StartsSharing(started))
        if ended:
            plan.disruptions.append(EndsSharing(ended))
    elif started and _is_agent_that_never_ran(plan.before, options):
        plan.warn(
            Code.NOT_PROVEN,
            f"This agent has never run, so it is not known whether its cluster has {OPTION} on.",
            "If it has, other nodes can fetch this node's images of these registries "
            "with no login.",
            some_of(started),
        )


def _is_agent_that_never_ran(files: Draft, options: Options) -> bool:
    return not options.is_server and not files.names(options.generated_directory)


def _shared_only_by(file: RegistriesFile, other: RegistriesFile) -> tuple[str, ...]:
    """Return the registries that `file` shares and `other` does not."""
    shared_by_other = other.section("mirrors")
    if names.EVERY_OTHER in shared_by_other:
        return ()
    registries = []
    for name in file.section("mirrors"):
        if name not in shared_by_other and not names.is_loopback(name):
            registries.append(name)
    return tuple(registries)
