"""Diffs and findings, as they may be shown."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...module_utils._files import Json
from .._core.secrets import given_secrets, given_values
from .._masking import files, harmless, prose
from .._masking.files import Hidden
from .._planning.plan import Plan
from .._runtimes.shared import logins

_MAX_EVIDENCE = 4000


class _Version(NamedTuple):
    """A file before or after the change."""

    header: str
    text: str
    hidden: list[Hidden]


def diffs(plan: Plan, known_secrets: list[str]) -> list[Json]:
    secrets = {*known_secrets, *given_secrets(plan.given)}
    # A value that is hidden only for its unknown key may be a host's name, which a known key is to show.
    certain = secrets - set(_stored(plan, surely_secret=False))
    # A secret that is a word of the format itself, such as "registry", is masked only where it is a value.
    scrubber = prose.Scrubber(secret for secret in certain if not secret.isalpha())
    found = []
    for old, new in _versions(plan, secrets):
        earlier = {hidden.identity for hidden in old.hidden}
        found.append(
            {
                "before_header": old.header,
                "after_header": new.header,
                "before": scrubber.scrub(files.masked(old.text, old.hidden)),
                "after": scrubber.scrub(files.masked(new.text, new.hidden, earlier)),
            }
        )
    return found


def _versions(plan: Plan, secrets: Collection[str] = ()) -> list[tuple[_Version, _Version]]:
    given = given_values(plan.given)
    requested = frozenset(
        harmless.as_requested(place, value) for place, value in given if value not in secrets
    )
    return plan.files.remember(
        ("masked", requested),
        lambda: [_both_versions(*change, requested) for change in plan.files.changes()],
    )


def _both_versions(
    path: str, old: bytes | None, new: bytes | None, requested: harmless.Requested
) -> tuple[_Version, _Version]:
    scanner = files.scanner_for(path, f"{_text(old)}\n{_text(new)}")

    def version(content: bytes | None, shown: harmless.Requested) -> _Version:
        header = f"{path} (absent)" if content is None else path
        return _Version(header, _text(content), files.hidden_in(_text(content), scanner, shown))

    before = version(old, requested)
    # What takes the place of something that looks like a password is one too.
    suspect = {
        hidden.place.key for hidden in before.hidden if not harmless.is_ordinary(hidden.text)
    }
    trusted = {(key, words) for key, words in requested if key not in suspect}
    if len(trusted) < len(requested):
        before = version(old, trusted)
    return before, version(new, trusted)


def _text(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", errors="replace")


def secrets_in(plan: Plan) -> Iterator[str]:
    """What is hidden in the files that are edited, since a daemon that rejects a file may quote it."""
    for secret in _stored(plan, surely_secret=True):
        login = logins.decode(secret.removeprefix("Basic "))
        # The last two are the password of user:password, and the token of "Bearer token".
        parts = (
            secret,
            login.password if login else secret.partition(":")[2],
            secret.partition(" ")[2],
        )
        yield from filter(None, parts)
    # Taking plain words out of a daemon's message would leave it unreadable.
    yield from (
        value for value in _stored(plan, surely_secret=False) if not harmless.is_ordinary(value)
    )


def _stored(plan: Plan, *, surely_secret: bool) -> Iterator[str]:
    for versions in _versions(plan):
        for version in versions:
            for hidden in version.hidden:
                if hidden.is_surely_secret == surely_secret and not hidden.is_comment:
                    yield hidden.text


def scrubbed(result: Json, known_secrets: list[str]) -> Json:
    scrubber = prose.Scrubber(known_secrets if result["findings"] else ())

    def clean(finding: Json) -> Json:
        return {
            **finding,
            "message": prose.without_logins(finding["message"]),
            "fix": prose.without_logins(finding["fix"]),
            "evidence": prose.without_secrets(scrubber.scrub(finding["evidence"]))[:_MAX_EVIDENCE],
        }

    return {**result, "findings": [clean(finding) for finding in result["findings"]]}
