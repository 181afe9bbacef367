"""Registry settings that nothing reads: what they ask for, and those of other runtimes."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from ...module_utils import _limits as limits
from ...module_utils._files import Json
from .._core.fixes import RunPlaybook
from .._core.route import Endpoint
from .._runtimes import likely_places
from .._runtimes.interface.audit import Lookalike
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from .._runtimes.interface.written import Written
from .._runtimes.table import declarations
from .audits import audit_of

_ANY_REGISTRY = "HOST"
_OF_THE_RUN = ("runtime", "allow_disruption", "drain")


def of_other_runtimes(runtime: Runtime) -> Iterator[UnreadSetting]:
    files = runtime.plan.before
    borrowed = audit_of(runtime).borrowed_directories()
    places = []
    for owner in declarations():
        if owner.name != runtime.name:
            for name, place in owner.registries_in_usual_files(files, borrowed):
                places.append((owner, name, place))

    told_of = {each.path for each in audit_of(runtime).lookalike_files(_ANY_REGISTRY)}
    told_of.update(runtime.config_files(files))
    for owner, name, place in places:
        if place in told_of:
            continue
        is_directory = files.is_directory(place)
        where = posixpath.dirname(place) if is_directory else place
        reason = (
            f"{where} is for {owner.title}. "
            f"Pulls here go through {runtime.name}, which does not read it."
        )
        source = f"{place}/hosts.toml" if is_directory else place
        yield UnreadSetting(name, reason, place, reader=owner.name, source=source)


def in_lookalike_files(runtime: Runtime) -> Iterator[UnreadSetting]:
    """Yield the registries of each file that looks like one of the runtime's own, and is none."""
    own_files = runtime.config_files(runtime.plan.before)
    for lookalike in audit_of(runtime).lookalike_files(_ANY_REGISTRY):
        if lookalike.path not in own_files:
            for name in registries_written_in(runtime, lookalike.path):
                proper_path = lookalike.proper_path.replace(_ANY_REGISTRY, name)
                yield in_lookalike_file(runtime, name, lookalike._replace(proper_path=proper_path))


def in_lookalike_file(runtime: Runtime, name: str, lookalike: Lookalike) -> UnreadSetting:
    path, proper_path = lookalike
    reason = (
        f"{path} names the registry, but {runtime.name} takes such settings from {proper_path}."
    )
    return UnreadSetting(name, reason, path, f"Move them to {proper_path}.", source=path)


def registries_written_in(runtime: Runtime, path: str) -> list[str]:
    return likely_places.written_in(runtime.plan, path).registries


def written_for(runtime: Runtime, setting: UnreadSetting) -> Written:
    if not setting.source:
        return Written()
    return likely_places.written_in(runtime.plan, setting.source)


def endpoints_meant_by(runtime: Runtime, setting: UnreadSetting) -> list[Endpoint]:
    endpoints = written_for(runtime, setting).endpoints
    return endpoints.get(setting.registry) or endpoints.get(None, [])


def lacking_mirrors(
    runtime: Runtime, name: str, settings: Sequence[UnreadSetting]
) -> list[Endpoint]:
    """Return the mirrors that these settings ask for, and whose hosts a pull does not try."""
    meant = [endpoint for setting in settings for endpoint in endpoints_meant_by(runtime, setting)]
    if not meant:
        return []
    tried = {endpoint.host for endpoint in runtime.route(runtime.plan.before, name)}
    lacking = [each for each in meant if each.host not in tried and not each.serves(name)]
    return list(dict.fromkeys(lacking))[: limits.UNREAD_MIRRORS.most]


def wanted_state(settings: Sequence[UnreadSetting], entries: Sequence[Json]) -> Json:
    """Return the variables of `apply` for these registries, with a decisive setting's fix."""
    variables: Json = {}
    for setting in settings:
        fix = setting.fix
        if setting.is_decisive and isinstance(fix, RunPlaybook) and fix.playbook == "apply":
            variables = {
                name: value for name, value in fix.variables.items() if name not in _OF_THE_RUN
            }
            break
    by_name = {entry["name"]: entry for entry in variables.get("registries", ())}
    for entry in entries:
        by_name[entry["name"]] = {**by_name.get(entry["name"], {}), **entry}
    return {**variables, "registries": list(by_name.values())} if by_name else variables
