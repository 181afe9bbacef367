"""The one remedy that carries all of a registry's misplaced settings to where they are read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._core import names
from .._core.catalogue import Code
from .._core.findings import BadInput
from .._core.fixes import RunPlaybook
from .._core.route import Endpoint, own_url, short_url, with_scheme
from .._runtimes.interface.unread_setting import UnreadSetting
from .attempt import Attempt
from .audits import audit_of
from .found_access import FoundAccess, ca_on_node, found_access
from .pull_trace import PullTrace
from .rehearsal import Remedy, if_it_works
from .unread_settings import endpoints_meant_by, wanted_state

Entry = dict[str, object]
_OF_THE_MAIN_JOB = {"name", "transport", "ca_fingerprint"}


@dataclass
class Carrying:
    entries: list[Entry] = field(default_factory=list)  # of `registries`
    causes: list[UnreadSetting] = field(default_factory=list)  # those that only the trace shows
    remedy: Remedy | None = None
    mended: list[Attempt] = field(default_factory=list)  # the mirrors that work with it
    caution: str = ""

    @property
    def changes_mirrors(self) -> bool:
        return any("mirrors" in entry for entry in self.entries)

    @property
    def changes_route(self) -> bool:
        return self.changes_mirrors or any("remove" in entry for entry in self.entries)

    @property
    def says_more(self) -> bool:
        """It does more than choose between HTTP and HTTPS, as the usual advice does too."""
        return any(
            entry.keys() != {"name", "transport"} or entry["transport"] == "unverified"
            for entry in self.entries
        )


def carrying_for(trace: PullTrace, settings: Sequence[UnreadSetting]) -> Carrying:
    """`settings` are the unread ones that cover the traced registry."""
    runtime = trace.runtime
    name = trace.target.registry
    carrying = Carrying()
    entry: Entry = {"name": name}

    entry |= _own_fields(trace, settings, carrying)
    mirrors = _mirrors(trace, settings, carrying)
    if mirrors and _mirrors_are_for_all(trace, settings):
        carrying.entries.append({"name": names.EVERY_OTHER, "mirrors": mirrors})
    elif mirrors:
        entry["mirrors"] = mirrors
    if len(entry) > 1:
        carrying.entries.append(entry)

    if carrying.entries:
        carrying.remedy = if_it_works(runtime.plan, _run_for(carrying.entries, settings))
    return carrying


def _run_for(entries: list[Entry], settings: Sequence[UnreadSetting]) -> RunPlaybook:
    wanted = wanted_state(settings, entries)
    entry = entries[0]
    is_for_main_job = entry.keys() <= _OF_THE_MAIN_JOB and entry.get("transport") != "unverified"
    if wanted != {"registries": [entry]} or not is_for_main_job:
        return RunPlaybook("apply", wanted)
    variables = {"registry" if key == "name" else key: value for key, value in entry.items()}
    return RunPlaybook("fix_insecure_registry", variables)


def _own_fields(trace: PullTrace, settings: Sequence[UnreadSetting], carrying: Carrying) -> Entry:
    runtime = trace.runtime
    name = trace.target.registry
    own = [each for each in runtime.route(runtime.plan.before, name) if each.serves(name)]
    if own and _is_needed_for_tags(trace, own[0]):
        return {"remove": ["digests_only"]}
    attempts = [attempt for attempt in trace.tried if not attempt.is_mirror]
    if not attempts:
        return {}

    best = max(attempts, key=lambda attempt: attempt.got_through)
    found = found_access(runtime, name, best, settings, is_for_pod=bool(trace.target.keyring))
    for attempt in attempts:
        if attempt.better_url or attempt.is_web_page:
            carrying.causes.append(_wrong_path(trace, attempt))
        if attempt.better_url == own_url(name, attempt.endpoint.url.partition(":")[0]):
            found.fields["remove"] = ["path"]
            found.gets_through = not found.lacks_ca
    if not found.gets_through:
        return {}
    _take(carrying, best, found)
    return found.fields


def _is_needed_for_tags(trace: PullTrace, endpoint: Endpoint) -> bool:
    """An endpoint may be meant for digests alone, so that ends only if nothing else has the tag."""
    image = trace.target.image
    return not (endpoint.resolves or trace.probe_works or image is None or image.digest)


def _take(carrying: Carrying, attempt: Attempt, found: FoundAccess) -> None:
    carrying.causes += found.causes
    is_plain = found.fields.get("transport", attempt.endpoint.transport) == "http"
    if is_plain and (attempt.endpoint.login or "reuse" in found.fields):
        carrying.caution = "The fix lets its login travel in clear text."


def _mirrors_are_for_all(trace: PullTrace, settings: Sequence[UnreadSetting]) -> bool:
    runtime = trace.runtime
    name = trace.target.registry
    if name != names.EVERY_OTHER and name in runtime.configured(runtime.plan.before):
        return False
    return not any(
        setting.registry != names.EVERY_OTHER and endpoints_meant_by(runtime, setting)
        for setting in settings
    )


def _mirrors(
    trace: PullTrace, settings: Sequence[UnreadSetting], carrying: Carrying
) -> list[Entry] | None:
    """Return the mirrors that the registry has and those that were meant, if that is a change."""
    runtime = trace.runtime
    name = trace.target.registry
    attempts = {attempt.endpoint.url: attempt for attempt in trace.tried}
    mirrors: dict[str, Entry] = {}
    is_changed = False
    for endpoint in runtime.route(runtime.plan.before, name):
        if endpoint.serves(name):
            continue
        attempt = attempts.get(endpoint.url) or attempts.get(endpoint.url.removesuffix("/v2"))
        mended = _mended(trace, attempt, settings, carrying) if attempt else None
        is_changed |= mended is not None
        mirror = mended or {"url": short_url(endpoint.url)}
        if _is_needed_for_tags(trace, endpoint):
            mirror["remove"] = ["digests_only"]
            is_changed = True
        mirrors.setdefault(str(mirror["url"]), mirror)

    for attempt in trace.meant_attempts:
        mended = _mended(trace, attempt, settings, carrying)
        if mended or attempt.got_through:
            mirror = mended or {"url": short_url(attempt.endpoint.url)}
            mirrors.setdefault(str(mirror["url"]), mirror)
            is_changed = True
    return list(mirrors.values()) if is_changed and all(map(is_plain_url, mirrors)) else None


def _mended(
    trace: PullTrace, attempt: Attempt, settings: Sequence[UnreadSetting], carrying: Carrying
) -> Entry | None:
    """Return the entry with which a mirror works, unless it does as it is or cannot be made to."""
    endpoint = attempt.endpoint
    found = found_access(trace.runtime, trace.target.registry, attempt, settings)
    is_in_force = attempt in trace.attempts
    if is_in_force and (attempt.better_url or attempt.is_web_page):
        carrying.causes.append(_wrong_path(trace, attempt))
    is_reached = found.gets_through or (attempt.better_url and not found.lacks_ca)
    if not is_reached or not (found.fields or attempt.better_url):
        return None

    url = attempt.better_url or endpoint.url
    fields = dict(found.fields)
    if fields.get("transport") in ("http", "https"):
        url = with_scheme(url, str(fields.pop("transport")))
    if url != endpoint.url and endpoint.headers:
        return None  # they may be secret, and would not move with it
    if url != endpoint.url and url.startswith("https://"):
        fields = _tls_settings(trace, attempt) | fields
    _take(carrying, attempt, found)
    carrying.mended.append(attempt)
    return {"url": short_url(url), **fields}


def _tls_settings(trace: PullTrace, attempt: Attempt) -> Entry:
    """Return what an endpoint has, since some runtimes keep it under the URL that is to change."""
    endpoint: Endpoint = attempt.endpoint
    fields: Entry = {}
    ca = ca_on_node(trace.runtime, attempt.result) if endpoint.ca else None
    if not endpoint.verify:
        fields["transport"] = "unverified"
    elif ca:
        fields["ca_fingerprint"] = ca.certificate.fingerprint
    return fields


def _wrong_path(trace: PullTrace, attempt: Attempt) -> UnreadSetting:
    name = trace.target.registry
    audit = audit_of(trace.runtime)
    for known in audit.wrong_paths(name, attempt.endpoint):
        return known
    reason = "An endpoint's URL does not lead to the registry's API, which is at /v2 or below it."
    if attempt.is_web_page:
        reason = (
            "An endpoint's URL leads to a web page, and not to the registry's API. "
            "A Harbor project is at /v2/PROJECT."
        )
    place = f"{audit.file_for(name)}: {attempt.endpoint.public_url}"
    if attempt.better_url:
        place += f", and the API answers at {attempt.better_url}"
    fix = "Correct that URL, or take it off the list."
    return UnreadSetting(name, reason, place, fix, code=Code.IGNORED_CONFIG, is_decisive=True)


def is_plain_url(url: str) -> bool:
    """One with a login or a query in it may hold a secret."""
    try:
        names.mirror_url(url)
    except BadInput:
        return False
    return True
