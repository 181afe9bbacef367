"""A hosts.toml that containerd rejects, after which it pulls as if the file were not there."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ...._core.catalogue import Code
from ...._core.findings import OverLimit, Refusal
from ...._core.fixes import Fix, RunPlaybook
from ...._core.names import valid_registry
from ...._core.route import Route
from ...._planning.draft import Draft
from ...interface.unread_setting import UnreadSetting
from .. import hosts_reader
from ..config import Layout


def route_as_meant(files: Draft, name: str, directory: str, layout: Layout) -> Route:
    """Return the route that a directory would give, if containerd took all of it."""
    if hosts_reader.why_unreadable(files, directory, layout.binary):
        return ()
    return hosts_reader.read(files, directory, layout.binary).route(files, layout, name)


def rejected_hosts_file(
    files: Draft, name: str, directory: str, layout: Layout, *, is_ours_to_edit: bool
) -> Iterator[UnreadSetting]:
    path = f"{directory}/hosts.toml"
    binary = layout.binary
    woken = partial(route_as_meant, files, name, directory, layout)
    try:
        server = hosts_reader.read(files, directory, binary).server
    except OverLimit:
        raise
    except Refusal as refusal:
        reason = refusal.finding.message
        if not hosts_reader.stops_the_daemon(files, directory, binary):
            reason = f"containerd pulls as if a hosts.toml were not there. {reason}"
        yield UnreadSetting(
            name,
            reason,
            path,
            "Correct that line. No restart is needed. The whole file then counts, "
            "so first check that its servers still work.",
            "error",
            Code.CONTAINERD_CONFIG,
            restates=refusal.finding,
        )
        return
    if hosts_reader.dropped_hosts(files, directory, binary):
        reason = (
            'containerd 2 skips a host that is written inline, and not as a [host."URL"] table.'
        )
        way_out: Fix = "Give it such a header. No restart is needed."
        if is_ours_to_edit and valid_registry(name) == name:
            way_out = RunPlaybook("fix_insecure_registry", {"registry": name})
        yield UnreadSetting(
            name, reason, path, way_out, "warning", is_decisive=True, woken_route=woken
        )
    if not hosts_reader.lacks_host_table(files, directory, binary):
        return

    fix: Fix = "Add a line `[host]` at its end. No restart is needed."
    if is_ours_to_edit and valid_registry(name) == name and server.serves(name):
        transport = "http" if server.is_http else "https"
        fix = RunPlaybook("fix_insecure_registry", {"registry": name, "transport": transport})
    elif valid_registry(name) == name and server.is_verified_way_to(name):
        fix = RunPlaybook("apply", {"registries": [{"name": name}]})
    reason = (
        "containerd rejects a hosts.toml that has no [host] table, "
        "and pulls as if it were not there."
    )
    yield UnreadSetting(
        name,
        reason,
        path,
        fix,
        "warning",
        Code.CONTAINERD_CONFIG,
        is_decisive=not is_ours_to_edit,
        woken_route=woken,
    )
