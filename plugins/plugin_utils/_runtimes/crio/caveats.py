"""What an operator should know about a registry's entry, once it has been edited."""

from __future__ import annotations

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Registry
from ..._planning.plan import Plan
from .registries_conf import RegistriesConf
from .registries_file import Table
from .settings import CrioSettings

_INSECURE_TRANSPORTS = ("http", "unverified")


def report_caveats(
    plan: Plan, settings: CrioSettings, registry: Registry, prefixes_with_paths: list[str]
) -> None:
    """Add notes and warnings to the plan, or refuse if a block defeats the request."""
    conf = settings.registries_conf
    table = conf.table(registry.name)
    _note_replaced_entry(plan, conf, registry.name)
    if table.get("blocked"):
        _report_block(plan, settings, registry)
    if registry.absent:
        return
    _note_one_switch(plan, registry, table)
    _note_other_ports(plan, registry)
    _warn_of_digest_only_mirrors(plan, registry, table)
    if registry.mirrors is not None and prefixes_with_paths:
        _warn_of_parts_with_own_mirrors(plan, registry.name, prefixes_with_paths)


def _note_replaced_entry(plan: Plan, conf: RegistriesConf, name: str) -> None:
    entries = conf.entries.get(name, [])
    if len(entries) < 2:
        return
    replaced, winner = entries[-2:]
    if winner.is_ours_for(name) and plan.files.is_changed(winner.path):
        message = (
            f"A drop-in now replaces the earlier entry for {name}, "
            "so editing that one has no effect."
        )
        plan.note(Code.CRIO_CONFIG, message, evidence=replaced.path)


def _report_block(plan: Plan, settings: CrioSettings, registry: Registry) -> None:
    name = registry.name
    conf = settings.registries_conf
    entry = conf.covering(name, without_ours=True) or conf.covering(name)
    evidence = entry.path if entry else ""
    message = f"{name} is blocked on this node, and stays so."
    fix = "If it should not be, remove `blocked` by hand."

    is_in_the_way = registry.fallback or (plan.settings.prove and not settings.route(name))
    if is_in_the_way and not registry.absent:
        raise Refusal(Code.BLOCKED_REGISTRY, message, fix, evidence)
    plan.note(Code.BLOCKED_REGISTRY, message, fix, evidence)


def _note_one_switch(plan: Plan, registry: Registry, table: Table) -> None:
    sources = [*table.get("mirror", ()), table] if registry.mirrors else []
    has_insecure_source = any(source.get("insecure") for source in sources)
    if has_insecure_source or registry.access.transport in _INSECURE_TRANSPORTS:
        message = (
            "CRI-O has one switch for both: "
            "it tries HTTPS without verification, and then plain HTTP."
        )
        plan.note(Code.ONE_SWITCH, message)


def _note_other_ports(plan: Plan, registry: Registry) -> None:
    _host, port = names.split_port(registry.name)
    if port or registry.name == names.DOCKER_HUB:
        return
    if registry.mirrors or registry.access.transport in _INSECURE_TRANSPORTS:
        message = (
            f"CRI-O also applies the entry for {registry.name} "
            "to any port of that host that has no entry of its own."
        )
        fix = "If another registry runs on such a port, name it in the list too."
        plan.note(Code.CRIO_CONFIG, message, fix)


def _warn_of_digest_only_mirrors(plan: Plan, registry: Registry, table: Table) -> None:
    if registry.mirrors and table.get("mirror-by-digest-only"):
        message = f"CRI-O uses the mirrors of {registry.name} only for pulls by digest."
        fix = "Take `mirror-by-digest-only` out of its entry if tags should go there too."
        plan.warn(Code.CRIO_CONFIG, message, fix)


def _warn_of_parts_with_own_mirrors(plan: Plan, name: str, prefixes: list[str]) -> None:
    message = f"Parts of {name} have entries of their own, and keep the mirrors that they have."
    fix = "Remove those entries if they should follow."
    plan.warn(Code.CRIO_CONFIG, message, fix, ", ".join(prefixes))
