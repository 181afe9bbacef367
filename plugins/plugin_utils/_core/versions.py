"""Version numbers, as tuples that compare in order."""

from __future__ import annotations

import re

Version = tuple[int, ...]


def parse_version(text: str | None) -> Version | None:
    match = re.search(r"(\d+)\.(\d+)(?:\.(\d+))?", text or "")
    return tuple(int(part or 0) for part in match.groups()) if match else None
