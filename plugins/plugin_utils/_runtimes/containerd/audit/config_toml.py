"""The audit of config.toml: what stops containerd or its CRI, what it ignores, and what an upgrade would change."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...._core import tables
from ...._core.catalogue import Code
from ...._core.findings import Finding, Refusal, Severity
from ...._core.fixes import Fix, RunPlaybook
from .. import faults, schema
from ..config import Config
from ..planner import Containerd
from ..reading import CONFIG_PATH, Reading
from . import fixes

_RUNC = ("containerd", "runtimes", "runc")


def audit(runtime: Containerd) -> Iterator[Finding]:
    try:
        reading = runtime.read(runtime.plan.before)
        faults.require_startable(runtime.plan.before, reading.config)
    except Refusal as refusal:
        if refusal.finding.code != Code.CONTAINERD_CONFIG:
            raise
        state = "would not start again" if runtime.daemon.process else "cannot start"
        fix = f"Correct that line, then run `systemctl restart {runtime.daemon.id}` on the node."
        yield Finding(
            Code.CONTAINERD_CONFIG,
            "error",
            f"containerd {state}. {refusal.finding.message}",
            fix,
            restates=refusal.finding,
        )
        return
    for message, evidence, fix in _what_stops_cri(runtime, reading):
        state = (
            "will have no CRI after its next restart"
            if runtime.daemon.is_ready
            else "has no CRI for the kubelet"
        )
        yield Finding(
            Code.CRI_NOT_LOADED, "error", f"containerd {state}: {message}.", fix, evidence
        )
    yield from _ignored(reading)
    yield from _upgrades(runtime, reading)


def _what_stops_cri(runtime: Containerd, reading: Reading) -> Iterator[tuple[str, str, Fix]]:
    config = reading.config
    if disabling := faults.files_disabling_cri(config):
        holders = [each for each in config.documents.values() if "disabled_plugins" in each]
        kept = [name for name in holders[-1]["disabled_plugins"] if name not in schema.TABLES]
        fix = "Take it out of `disabled_plugins` in each of those files, and restart containerd."
        if len(holders) == 1:
            fix = fixes.set_config({"disabled_plugins": kept})
        yield "the plugin is in `disabled_plugins`", ", ".join(disabling), fix
    if reading.has_conflict:
        evidence = f"config_path = {reading.config_path}; {', '.join([*reading.legacy.mirrors, *reading.legacy.tls][:5])}"
        yield (
            "`config_path` is set beside legacy `mirrors` or `tls` tables",
            evidence,
            fixes.MIGRATE,
        )
    runc = config.get((*_RUNC, "runtime_type")) or "io.containerd.runc.v2"
    if (
        (1, 3) <= config.binary < (2,)
        and config.get(("systemd_cgroup",)) is True
        and "runc" in str(runc)
    ):
        wanted = {
            fixes.cri_setting("systemd_cgroup"): False,
            fixes.cri_setting(*_RUNC, "runtime_type"): runc,
            fixes.cri_setting(*_RUNC, "options", "SystemdCgroup"): True,
        }
        message = "`systemd_cgroup` is for a retired runtime, and runc takes `SystemdCgroup` among its options"
        yield (
            message,
            config.sources(("systemd_cgroup",))[-1][0],
            fixes.set_config(wanted),
        )


def _ignored(reading: Reading) -> Iterator[Finding]:
    config = reading.config
    winner = (
        next((path for path, _schema in config.sources(CONFIG_PATH)), None)
        if config.binary < (2,)
        else None
    )
    for ignored in faults.ignored_settings(config):
        finding = ignored.finding
        if winner and ignored.why is faults.WhyIgnored.REPLACED:
            if _is_repeated(config, ignored.path):
                continue
            fix = f"Before 2.0, keep all CRI settings in one file: merge {winner} into the other, and restart."
            yield replace(finding, fix=fix, evidence=f"{finding.evidence}; replaced by {winner}")
        else:
            yield finding


def _is_repeated(config: Config, path: str) -> bool:
    """An import that says all that it replaces again loses nothing."""
    leaves = tables.leaves({"plugins": config.documents[path].get("plugins", {})})
    return all(
        config.get(key) == value
        for leaf, value in leaves
        if value and (key := schema.cri_key(leaf))
    )


def _upgrades(runtime: Containerd, reading: Reading) -> Iterator[Finding]:
    config, binary, migrate = (
        reading.config,
        reading.config.binary,
        RunPlaybook("migrate_containerd"),
    )
    documents = config.documents.values()

    def at(
        release: str, before_it: tuple[int, int], breaks_pulls: bool, what: str, fix: str
    ) -> Finding:
        severity: Severity = "warning" if breaks_pulls and binary[:2] == before_it else "note"
        return Finding(
            Code.UPGRADE,
            severity,
            f"From containerd {release}, {what}.",
            fix,
            runtime.layout.config,
        )

    if binary < (1, 5) and config.get(CONFIG_PATH) and reading.legacy.is_in_use:
        what = "CRI does not load with `config_path` beside the legacy tables"
        yield at("1.5", (1, 4), True, what, "Remove `config_path` before the upgrade.")
    upgrade_first = "" if binary >= (1, 5) else "After an upgrade to 1.5 or later:"
    if any(any(table.values()) for table in reading.legacy.tls.values()):
        what = "`configs.*.tls` tables are dropped, with their CAs and insecure_skip_verify"
        yield at("2.0", (1, 7), True, what, replace(migrate, lead_in=upgrade_first))
    elif reading.legacy.mirrors and binary >= (1, 5) and not reading.has_conflict:
        message = "containerd has deprecated the `mirrors` tables that this node uses."
        yield Finding(
            Code.UPGRADE, "note", message, migrate, ", ".join(list(reading.legacy.mirrors)[:5])
        )
    if (
        (1, 3) <= binary < (2,)
        and config.declared() == 1
        and any(each.get("plugins") for each in documents)
    ):
        what = "CRI's registry and pause image settings are ignored in a file that has no `version = 2`"
        fix = f'Add `version = 2`, and call the plugin "{schema.GRPC}" throughout.'
        yield at("2.0", (1, 7), bool(reading.registries()), what, fix)
    if binary < (2, 1) and len(reading.listed_roots) > 1:
        what = "a `config_path` that lists several directories is mostly ignored"
        yield at(
            "2.1", (2, 0), bool(reading.hosts.registries()), what, "Keep them in one directory."
        )
    old_names = (("plugins", schema.GRPC, key) for key in ("registry", "sandbox_image"))
    is_dead = (2,) <= binary < (2, 3) and config.declared() != 2
    if is_dead and any(tables.get(each, key) for key in old_names for each in documents):
        what = f'settings under "{schema.GRPC}", which are ignored now, replace those in force'
        yield at("2.3", (2, 2), True, what, "Remove them before the upgrade.")
