"""What a later containerd would make of a node's configuration."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...._core import tables
from ...._core.catalogue import Code
from ...._core.findings import Finding, Severity
from ...._core.fixes import Fix
from .. import schema
from ..config import Config
from ..reading import FIRST_WITH_TRANSFER, Reading
from ..schema import CONFIG_PATH, FIRST_WITH_HOSTS
from . import fixes

_RELEASE_BEFORE = {"1.5": (1, 4), "2.0": (1, 7), "2.1": (2, 0), "2.3": (2, 2)}


def upgrade_findings(reading: Reading) -> Iterator[Finding]:
    yield from _future_conflict(reading)
    yield from _legacy_tables(reading)
    yield from _schema_1(reading)
    yield from _listed_directories(reading)
    yield from _old_tables_that_wake(reading.config)


def _from_release(
    config: Config, release: str, what: str, fix: Fix, *, breaks_pulls: bool = True
) -> Finding:
    """Return a note, or a warning if the very next release would break pulls."""
    is_next = config.binary[:2] == _RELEASE_BEFORE[release]
    severity: Severity = "warning" if breaks_pulls and is_next else "note"
    message = f"From containerd {release}, {what}."
    return Finding(Code.UPGRADE, severity, message, fix, config.layout.config)


def _future_conflict(reading: Reading) -> Iterator[Finding]:
    config = reading.config
    if config.binary < FIRST_WITH_HOSTS and config.get(CONFIG_PATH) and reading.legacy.is_in_use:
        what = "CRI does not load with `config_path` beside the legacy tables"
        yield _from_release(config, "1.5", what, "Remove `config_path` before the upgrade.")


def _legacy_tables(reading: Reading) -> Iterator[Finding]:
    legacy = reading.legacy
    can_migrate = reading.config.binary >= FIRST_WITH_HOSTS
    has_tls_settings = any(any(table.values()) for table in legacy.tls.values())
    if has_tls_settings:
        what = "`configs.*.tls` tables are dropped, with their CAs and insecure_skip_verify"
        fix = fixes.MIGRATE
        if not can_migrate:
            fix = replace(fix, lead_in="After an upgrade to 1.5 or later:")
        yield _from_release(reading.config, "2.0", what, fix)
    elif legacy.mirrors and can_migrate and not reading.has_conflict:
        message = "containerd has deprecated the `mirrors` tables that this node uses."
        evidence = ", ".join(list(legacy.mirrors)[:5])
        yield Finding(Code.UPGRADE, "note", message, fixes.MIGRATE, evidence)


def _schema_1(reading: Reading) -> Iterator[Finding]:
    config = reading.config
    if (1, 3) <= config.binary < (2,) and config.declared() == 1 and config.has_plugin_settings:
        what = (
            "CRI's registry and pause image settings are ignored "
            "in a file that has no `version = 2`"
        )
        fix = f'Add `version = 2`, and call the plugin "{schema.GRPC}" throughout.'
        yield _from_release(config, "2.0", what, fix, breaks_pulls=bool(reading.registries()))


def _listed_directories(reading: Reading) -> Iterator[Finding]:
    if reading.config.binary < FIRST_WITH_TRANSFER and len(reading.listed_roots) > 1:
        what = "a `config_path` that lists several directories is mostly ignored"
        fix = "Keep them in one directory."
        is_used = bool(reading.hosts.registries())
        yield _from_release(reading.config, "2.1", what, fix, breaks_pulls=is_used)


def _old_tables_that_wake(config: Config) -> Iterator[Finding]:
    ignores_old_tables = (2,) <= config.binary < (2, 3) and config.declared() != 2
    if ignores_old_tables and _has_old_image_settings(config):
        what = f'settings under "{schema.GRPC}", which are ignored now, replace those in force'
        yield _from_release(config, "2.3", what, "Remove them before the upgrade.")


def _has_old_image_settings(config: Config) -> bool:
    for document in config.documents.values():
        for key in (schema.REGISTRY, schema.SANDBOX_IMAGE):
            if tables.get(document, schema.spell(2, key)):
                return True
    return False
