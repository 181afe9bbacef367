"""Diffs and findings, as they may be shown."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._files import Json
from .. import _secrets as secrets
from .._plan import Plan

_MAX_EVIDENCE = 4000


def diffs(plan: Plan, known_secrets: list[str]) -> list[Json]:
    return [_diff(*change, known_secrets) for change in plan.files.changes()]


def _text(content: bytes | None) -> str:
    return (content or b"").decode(errors="replace")


def _diff(path: str, old: bytes | None, new: bytes | None, known_secrets: list[str]) -> Json:
    before, after = secrets.redact(_text(old)), secrets.redact(_text(new), secrets.stored_secrets(_text(old)))
    # A secret that is a word of the format itself, such as "registry", is masked only where it is a value.
    distinctive = [each for each in known_secrets if not each.isalpha()]
    return {
        "before_header": path if old is not None else f"{path} (absent)",
        "after_header": path if new is not None else f"{path} (absent)",
        "before": secrets.scrub(before, distinctive),
        "after": secrets.scrub(after, distinctive),
    }


def secrets_in(plan: Plan) -> Iterator[str]:
    """Those in the files that are edited, since a daemon that rejects a file may quote it."""
    for _path, old, new in plan.files.changes():
        yield from secrets.stored_secrets(_text(old))
        yield from secrets.stored_secrets(_text(new))


def scrubbed(result: Json, known_secrets: list[str]) -> Json:
    def clean(finding: Json) -> Json:
        evidence = secrets.scrub(finding["evidence"], known_secrets)[:_MAX_EVIDENCE]
        return {key: secrets.without_url_logins(text) for key, text in {**finding, "evidence": evidence}.items()}

    return {**result, "findings": [clean(finding) for finding in result["findings"]]}
