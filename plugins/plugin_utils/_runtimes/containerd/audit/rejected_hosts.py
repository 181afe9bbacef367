"""A hosts.toml that containerd rejects, after which it pulls as if the file were not there."""

from __future__ import annotations

from collections.abc import Iterator

from ...._core.catalogue import Code
from ...._core.findings import Refusal
from ...._core.fixes import Fix, RunPlaybook
from ...._core.names import valid_registry
from ...._core.versions import Version
from ...._planning.draft import Draft
from ...interface.unread_setting import UnreadSetting
from .. import hosts_file


def rejected_hosts_file(
    files: Draft, name: str, directory: str, binary: Version, *, is_ours_to_edit: bool
) -> Iterator[UnreadSetting]:
    path = f"{directory}/hosts.toml"
    try:
        server = hosts_file.read(files, directory, binary).server
    except Refusal as refusal:
        yield UnreadSetting(
            name,
            f"containerd pulls as if a hosts.toml were not there. {refusal.finding.message}",
            path,
            "Correct that line. No restart is needed.",
            "error",
            Code.CONTAINERD_CONFIG,
            restates=refusal.finding,
        )
        return
    if not hosts_file.lacks_host_table(files, directory, binary):
        return

    fix: Fix = "Add a line `[host]` at its end. No restart is needed."
    if is_ours_to_edit and valid_registry(name) == name and server.serves(name):
        transport = "http" if server.is_http else "https"
        fix = RunPlaybook("fix_insecure_registry", {"registry": name, "transport": transport})
    reason = (
        "containerd rejects a hosts.toml that has no [host] table, "
        "and pulls as if it were not there."
    )
    yield UnreadSetting(
        name, reason, path, fix, "warning", Code.CONTAINERD_CONFIG, is_decisive=not is_ours_to_edit
    )
