"""Registry settings that someone wrote for another runtime than the one in use."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from .._runtimes.table import declarations
from .audits import audit_of


def of_other_runtimes(runtime: Runtime) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    borrowed = audit_of(runtime).borrowed_directories()
    places = []
    for owner in declarations():
        if owner.name != runtime.name:
            for name, place in owner.registries_in_usual_files(files, borrowed):
                places.append((owner, name, place))

    for owner, name, place in places:
        where = posixpath.dirname(place) if files.is_directory(place) else place
        reason = (
            f"{where} is for {owner.title}. "
            f"Pulls here go through {runtime.name}, which does not read it."
        )
        yield UnreadSetting(name, reason, place, reader=owner.name)
