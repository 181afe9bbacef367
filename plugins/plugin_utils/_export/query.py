"""The query for what is in force on a node, as variables that `apply` would leave it alone for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from ...module_utils._protocol.questions import Question
from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding, Refusal
from .._core.settings import Settings
from .._diagnosis.audits import audit_paths
from .._diagnosis.check_runner import CheckRunner
from .._features.ca_trust import audit as ca_trust_audit
from .._features.ca_trust.host_layouts import layout_paths, layout_questions
from .._features.pod_network.checks import PATHS as NETWORK_PATHS
from .._features.runtime_proxy.change import first_questions
from .._planning.plan import Plan
from .._planning.requests import Query
from .._runtimes import likely_places
from .._runtimes.interface.runtime import Runtime
from .._runtimes.selection import select
from . import omissions, settings
from .entries import Entries, unmanaged
from .settling import Choice, Settling, objection_to
from .state import NodeState, PemFile, Secret, Variables, converted, parts_of

_MIRROR_KEYS = ("mirrors", "fallback")
_LOGIN_KEYS = ("username", "password", "login_store")


class Export(Query):
    def __init__(self, folder: str) -> None:
        self.folder = folder
        # It holds secrets, so it is no part of the node's result.
        self.state: NodeState | None = None

    def questions(self, settings: Settings) -> list[Question]:
        return [*first_questions(settings), *layout_questions()]

    def paths(self) -> list[str]:
        of_cas = [*ca_trust_audit.PATHS, *layout_paths()]
        return [*audit_paths(), *likely_places.paths(), *of_cas, *NETWORK_PATHS]

    def answer(self, plan: Plan) -> None:
        runtimes = select(plan)
        _require_settings_in_force(plan, runtimes)
        settling = Settling(plan)
        settling.take(list(_choices(plan, runtimes)))
        _list_omissions(plan, runtimes)

        objection = objection_to(plan, settling.own | {"exclusive": True})
        if objection:
            message = "With `exclusive`, the exported variables would not leave the node as it is."
            fix = "Review `apply` in check mode before you run it."
            plan.warn(Code.NOT_EXPORTED, message, fix, objection.evidence)
        engines = sorted({runtime.engine.name for runtime in runtimes})
        self.state = NodeState(engines, *_with_distinct_purposes([settling.portable, settling.own]))


def _require_settings_in_force(plan: Plan, runtimes: list[Runtime]) -> None:
    if plan.snapshot.interrupted:
        message = "The node is in the middle of a change, so it was not exported."
        raise Refusal(Code.INTERRUPTED, message, "Let that run end or run it again, then export.")
    for runtime in runtimes:
        if not runtime.daemon.is_ready:
            message = f"{runtime.name} serves no pulls, so none of its settings is in force."
            fix = "Find the cause with playbooks/diagnose.yml, then export again."
            raise Refusal(Code.SERVICE_STOPPED, message, fix, runtime.daemon.id)


def _choices(plan: Plan, runtimes: list[Runtime]) -> Iterator[Choice]:
    for entry in _entries(runtimes):
        name = entry["name"]
        last_resort = unmanaged(name) | _only(entry, "runtimes")
        yield Choice(names.in_words(name), "registries", _forms(entry, last_resort), last_resort)
    for entry in settings.trusted_cas(plan, runtimes):
        yield Choice(f"the host's CA {entry['ca'].stem}", "trusted_cas", [entry])
    with_sandboxes = [runtime for runtime in runtimes if not runtime.why_no_sandbox_image()]
    yield from _of_the_node("the pause image", "pause_image", settings.pause_image, with_sandboxes)
    yield from _of_the_node("the proxy", "runtime_proxy", settings.runtime_proxy, runtimes)


def _entries(runtimes: list[Runtime]) -> list[Variables]:
    by_runtime = {runtime.name: Entries(runtime).read() for runtime in runtimes}
    entries = []
    for runtime_name, own_entries in by_runtime.items():
        for entry in own_entries:
            if len(by_runtime) > 1 and not all(entry in other for other in by_runtime.values()):
                entries.append(entry | {"runtimes": [runtime_name]})
            elif runtime_name == runtimes[0].name:
                entries.append(entry)
    return sorted(entries, key=lambda entry: entry["name"])


def _forms(entry: Variables, last_resort: Variables) -> list[Variables]:
    forms = [entry]
    for left_out in (_MIRROR_KEYS, _LOGIN_KEYS, (*_MIRROR_KEYS, *_LOGIN_KEYS)):
        form = {key: value for key, value in entry.items() if key not in left_out}
        if form not in forms and form.keys() - last_resort.keys():
            forms.append(form)
    return forms


def _only(entry: Variables, key: str) -> Variables:
    return {key: entry[key]} if key in entry else {}


def _of_the_node(
    subject: str, variable: str, read: Callable[[Runtime], object], runtimes: list[Runtime]
) -> Iterator[Choice]:
    values = [read(runtime) for runtime in runtimes]
    if any(value != values[0] for value in values):
        what = f"that {subject} differs between the node's runtimes"
        runtimes[0].plan.add(omissions.inexpressible(what))
    elif values and values[0]:
        yield Choice(subject, variable, values[:1])


def _list_omissions(plan: Plan, runtimes: list[Runtime]) -> None:
    checks = CheckRunner()
    for runtime in runtimes:
        for source in (omissions.beyond_routes, omissions.ignored, omissions.unread):
            checks.check("what is left out", source, runtime)
    further_look = checks.further_look()
    if further_look:
        raise further_look
    for finding in checks.findings():
        plan.add(finding if finding.code == Code.NOT_EXPORTED else _as_omission(finding))


def _as_omission(unreadable: Finding) -> Finding:
    message = f"Not all that is left out could be listed. {unreadable.message}"
    return replace(unreadable, code=Code.NOT_EXPORTED, severity="warning", message=message)


def _with_distinct_purposes(data: list[Variables]) -> list[Variables]:
    """Number the secrets that one node has for the same purpose, as in two of its runtimes."""
    values: dict[str, list[str]] = {}
    for part in parts_of(data):
        if isinstance(part, Secret) and part.value not in values.setdefault(part.purpose, []):
            values[part.purpose].append(part.value)

    def numbered(part: PemFile | Secret) -> PemFile | Secret:
        if isinstance(part, PemFile) or part.value == values[part.purpose][0]:
            return part
        number = values[part.purpose].index(part.value) + 1
        return replace(part, purpose=f"{part.purpose} ({number})")

    return [converted(variables, numbered) for variables in data]
