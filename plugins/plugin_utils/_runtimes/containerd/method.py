"""Choosing between containerd's two ways to route pulls: hosts.toml files, and legacy tables."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Registry
from ..._core.versions import Version
from ..interface.runtime import Runtime
from . import schema
from .hosts import FIRST_WITH_DEFAULT
from .hosts_file import FIRST_WITH_OVERRIDE_PATH, FIRST_WITH_PLAIN_LOOPBACK
from .reading import Method, Reading
from .schema import CONFIG_PATH, FIRST_WITH_HOSTS


def choose(runtime: Runtime, reading: Reading, registries: Sequence[Registry]) -> Method:
    """Return the method for these registries, or refuse the one that the operator asks for."""
    wanted = runtime.plan.settings.method
    obstacle = _beyond_legacy_tables(registries, runtime.version)
    if wanted == "legacy":
        _require_no_config_path(reading)

    has_hosts_files = runtime.version >= FIRST_WITH_HOSTS
    if wanted == "legacy" or (wanted == "auto" and not has_hosts_files):
        if obstacle:
            way_out = "Use `method: auto`." if has_hosts_files else "Upgrade containerd."
            raise runtime.unsupported(f"express {obstacle} in its legacy tables", way_out)
        return "legacy"

    if wanted == "auto" and not obstacle and _is_better_off_with_legacy(reading):
        return "legacy"
    require_hosts_files(runtime)
    return "hosts"


def require_hosts_files(runtime: Runtime) -> None:
    if runtime.version < FIRST_WITH_HOSTS:
        way_out = "Upgrade it to 1.5 or later, or keep the legacy tables."
        raise runtime.unsupported("read hosts.toml", way_out)


def require_hosts_can_express(runtime: Runtime, registry: Registry) -> None:
    if registry.name == names.EVERY_OTHER and runtime.version < FIRST_WITH_DEFAULT:
        raise runtime.unsupported('express "*" in hosts.toml', "Upgrade it to 1.6.17 or later.")
    if runtime.version >= FIRST_WITH_OVERRIDE_PATH:
        return
    for mirror in registry.mirrors or ():
        if not mirror.url.endswith("/v2"):
            way_out = "Upgrade it to 1.6 or later."
            raise runtime.unsupported("express a mirror's path in hosts.toml", way_out)


def _is_better_off_with_legacy(reading: Reading) -> bool:
    if reading.method == "legacy":
        return True
    # A new `config_path` would cut these versions off from registries on localhost.
    return reading.config.binary < FIRST_WITH_PLAIN_LOOPBACK and not reading.config_path


def _require_no_config_path(reading: Reading) -> None:
    if not reading.config_path:
        return
    if reading.config.binary >= (2, 2, 2) and not reading.config.get(CONFIG_PATH):
        return  # it is only the default, which gives way to `mirrors` tables
    message = (
        "This containerd uses `config_path`, and would not load CRI with legacy tables beside it."
    )
    raise Refusal(Code.UNSUPPORTED, message, "Use `method: auto` or `method: hosts`.")


def _beyond_legacy_tables(registries: Sequence[Registry], binary: Version) -> str | None:
    """Return the first wish that the legacy tables of this version cannot express."""
    for registry in registries:
        if registry.fallback is False:
            return "`fallback: false`"
        needs_tls_table = any(access.needs_tls_settings for access in registry.hosts.values())
        if needs_tls_table and not schema.reads_tls_tables(binary):
            return "a CA, a client certificate or unverified HTTPS"
        if binary < (1, 3):
            has_path = any(_has_path(mirror.url) for mirror in registry.mirrors or ())
            if has_path or registry.name == names.EVERY_OTHER:
                return 'a mirror with a path, or for "*"'
    return None


def _has_path(api_root: str) -> bool:
    """Return whether a URL is anything other than scheme://host/v2."""
    return api_root.count("/") > 3 or not api_root.endswith("/v2")
