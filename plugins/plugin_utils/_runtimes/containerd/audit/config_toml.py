"""The audit of config.toml: what stops containerd or its CRI, and what it ignores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...._core.catalogue import Code
from ...._core.findings import Finding, Refusal, Severity
from ...._core.fixes import Fix
from ...._core.tables import Key
from ...._planning.daemon import Daemon
from .. import cgroup_driver, faults, schema
from ..config import Config
from ..ignored import IgnoredSettings, WhyIgnored, ignored_settings
from ..planner import Containerd
from ..reading import Reading
from ..schema import CONFIG_PATH, RUNC_V2
from ..transfer import snapshotters_served
from . import fixes
from .upgrades import upgrade_findings
from .voided import is_default, restating_fix

_RUNC = ("containerd", "runtimes", "runc")
_SNAPSHOTTER = ("containerd", "snapshotter")


def audit(runtime: Containerd) -> Iterator[Finding]:
    files = runtime.plan.before
    daemon = runtime.daemon
    try:
        reading = runtime.read(files)
        faults.require_startable(files, reading.config)
    except Refusal as refusal:
        if refusal.finding.code != Code.CONTAINERD_CONFIG:
            raise
        yield _cannot_start(daemon, refusal.finding)
        return
    yield from _disabled_cri(daemon, reading.config)
    yield from _conflict(daemon, reading)
    yield from _retired_cgroup_setting(runtime, reading.config)
    yield from _mistyped_cgroup_option(reading.config)
    yield from unserved_snapshotter(daemon, reading)
    yield from _ignored(runtime, reading)
    yield from upgrade_findings(reading)


def _cannot_start(daemon: Daemon, fault: Finding) -> Finding:
    state = "would not start again" if daemon.process else "cannot start"
    message = f"containerd {state}. {fault.message}"
    fix = f"Correct that line, then run `systemctl restart {daemon.id}` on the node."
    return Finding(Code.CONTAINERD_CONFIG, "error", message, fix, restates=fault)


def _no_cri(daemon: Daemon, reason: str, fix: Fix, evidence: str) -> Finding:
    state = "has no CRI for the kubelet"
    if daemon.is_ready:
        state = "will have no CRI after its next restart"
    return Finding(Code.CRI_NOT_LOADED, "error", f"containerd {state}: {reason}.", fix, evidence)


def _disabled_cri(daemon: Daemon, config: Config) -> Iterator[Finding]:
    disabling = faults.files_disabling_cri(config)
    if not disabling:
        return
    lists = []
    for document in config.documents.values():
        if "disabled_plugins" in document:
            lists.append(document["disabled_plugins"])
    fix: Fix = "Take it out of `disabled_plugins` in each of those files, and restart containerd."
    if len(lists) == 1:
        fix = fixes.set_config({"disabled_plugins": faults.without_cri(lists[0])})
    yield _no_cri(daemon, "the plugin is in `disabled_plugins`", fix, ", ".join(disabling))


def _conflict(daemon: Daemon, reading: Reading) -> Iterator[Finding]:
    if not reading.has_conflict:
        return
    with_tables = [*reading.legacy.mirrors, *reading.legacy.tls]
    evidence = f"config_path = {reading.config_path}; {', '.join(with_tables[:5])}"
    reason = "`config_path` is set beside legacy `mirrors` or `tls` tables"
    yield _no_cri(daemon, reason, fixes.MIGRATE, evidence)


def _retired_cgroup_setting(runtime: Containerd, config: Config) -> Iterator[Finding]:
    if not (1, 3) <= config.binary < (2,) or config.get(("systemd_cgroup",)) is not True:
        return
    runtime_type = config.get((*_RUNC, "runtime_type")) or RUNC_V2
    if "runc" not in str(runtime_type):
        return
    reason = (
        "`systemd_cgroup` is for a retired runtime, "
        "and runc takes `SystemdCgroup` among its options"
    )
    is_systemd = not runtime.kubelet or runtime.kubelet.stated_cgroup_driver != "cgroupfs"
    fix = fixes.set_config(
        {
            fixes.cri_setting("systemd_cgroup"): False,
            fixes.cri_setting(*_RUNC, "runtime_type"): runtime_type,
            fixes.cri_setting(*_RUNC, "options", "SystemdCgroup"): is_systemd,
        }
    )
    yield _no_cri(runtime.daemon, reason, fix, config.sources(("systemd_cgroup",))[-1].path)


def _mistyped_cgroup_option(config: Config) -> Iterator[Finding]:
    """containerd starts with it, and reads a handler's options only for a pod."""
    for key in cgroup_driver.mistyped(config):
        handler = key[2]
        message = (
            f"containerd starts no pod with the handler {handler}, "
            "since its `SystemdCgroup` is not a boolean."
        )
        fix = "Write true or false without quotes, to match the kubelet, and restart containerd."
        is_default_handler = handler == cgroup_driver.default_name(config)
        severity: Severity = "error" if is_default_handler else "warning"
        yield Finding(Code.CONTAINERD_CONFIG, severity, message, fix, config.sources(key)[-1].path)


def unserved_snapshotter(daemon: Daemon, reading: Reading) -> Iterator[Finding]:
    config = reading.config
    name = config.get(_SNAPSHOTTER) or "overlayfs"
    served = snapshotters_served(config)
    if not (daemon.is_ready and reading.uses_transfer_service) or name in served:
        return
    if "$" in str(name):
        return  # a template's variable, which is filled in as the daemon starts
    message = (
        "containerd cannot unpack what it pulls: its transfer service has no `unpack_config` "
        f"for the snapshotter {name}."
    )
    fix = fixes.set_config({fixes.cri_setting("use_local_image_pull"): True})
    paths = [source.path for source in config.sources(_SNAPSHOTTER)[-1:]]
    evidence = "; ".join([*paths, f"it unpacks only into {', '.join(served)}"])
    yield Finding(Code.CONTAINERD_CONFIG, "error", message, fix, evidence)


def _ignored(runtime: Containerd, reading: Reading) -> Iterator[Finding]:
    """The tables of single registries are left to `unread.py`."""
    config = reading.config
    winner = _file_with_all_cri_settings(config)
    restating = restating_fix(runtime, reading)
    for ignored in ignored_settings(config):
        lost = _lost_leaves(config, ignored)
        if not lost:
            continue
        finding = replace(ignored, leaves=lost).finding
        if winner and ignored.why is WhyIgnored.REPLACED:
            fix = (
                "Before 2.0, keep all CRI settings in one file: "
                f"merge {winner} into the other, and restart."
            )
            finding = replace(finding, fix=fix)
        yield replace(finding, fix=restating or finding.fix)


def _file_with_all_cri_settings(config: Config) -> str | None:
    """Return the one file from which a 1.x takes CRI's table."""
    sources = config.sources(CONFIG_PATH)
    if config.binary < (2,) and sources:
        return sources[0].path
    return None


def _lost_leaves(config: Config, ignored: IgnoredSettings) -> list[Key]:
    """Return those that no table which is read says again, and that are no defaults."""
    values = dict(config.plugin_leaves(ignored.path))
    lost = []
    for leaf in ignored.leaves:
        key = schema.cri_key(leaf) or ()
        is_said_again = (
            ignored.why is not WhyIgnored.NO_SUCH_KEY and config.get(key) == values[leaf]
        )
        is_unneeded = config.get(key) is None and is_default(key, values[leaf])
        if not (is_said_again or is_unneeded or schema.is_of_one_registry(key)):
            lost.append(leaf)
    return lost
