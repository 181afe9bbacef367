"""Trying the route of an ignored file, before anyone is told to put that file in force."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .._core.route import probe_specs
from .._guards.probes import got_through, most_telling, run_probes
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting


def with_safe_fix(runtime: Runtime, setting: UnreadSetting) -> Iterator[UnreadSetting]:
    """Yield the setting with another fix, if its own would wake a route that fails."""
    name = setting.registry
    woken = setting.woken_route() if setting.woken_route else ()
    if not woken:
        return
    specs = probe_specs(woken, name, None)
    present = probe_specs(runtime.route(runtime.plan.before, name), name, None)
    results = run_probes(runtime, [*specs, *present])
    then, now = results[: len(specs)], results[len(specs) :]
    missing = [path for endpoint in woken for path in endpoint.missing_files]
    if not missing and any(map(got_through, then)):
        return

    cause = f"{missing[0]} cannot be used." if missing else most_telling(then)["detail"]
    if any(map(got_through, now)):
        fix = (
            f"Remove {setting.place}, or correct its `server` and the rest first. "
            f"The registry answers without it, and pulls would fail with it: {cause}"
        )
        yield replace(setting, fix=fix, is_decisive=False)
    elif isinstance(setting.fix, str):  # a playbook proves the route itself
        fix = f"Correct {setting.place} first, since pulls would fail with it too: {cause}"
        yield replace(setting, fix=fix)
