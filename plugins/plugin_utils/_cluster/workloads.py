"""The pods that a diagnosis is about: all, those of a namespace, or those of a workload."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...module_utils._files import Json
from .._core.fields import Fields
from .._core.findings import BadInput
from .._core.wording import some_of
from .api import Api, Forbidden
from .object_names import as_line, as_word, is_name, is_namespace

_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_OPERATORS = {
    "In": "{key} in ({values})",
    "NotIn": "{key} notin ({values})",
    "Exists": "{key}",
    "DoesNotExist": "!{key}",
}


class _Kind(NamedTuple):
    root: str
    short: str | None = None
    through: str | None = None  # the kind that owns its pods for it


_KINDS = {
    "deployment": _Kind("/apis/apps/v1", "deploy", through="replicaset"),
    "statefulset": _Kind("/apis/apps/v1", "sts"),
    "daemonset": _Kind("/apis/apps/v1", "ds"),
    "replicaset": _Kind("/apis/apps/v1", "rs"),
    "job": _Kind("/apis/batch/v1"),
    "cronjob": _Kind("/apis/batch/v1", "cj", through="job"),
    "pod": _Kind("/api/v1", "po"),
}


@dataclass(frozen=True)
class Scope:
    namespace: str | None = None
    kind: str | None = None
    name: str | None = None

    @classmethod
    def read(cls, fields: Fields) -> Scope:
        namespace = fields.text("namespace") or None
        if namespace and not is_namespace(namespace):
            message = f"{fields.label('namespace')} ({as_line(namespace, 80)}) is no namespace."
            raise BadInput(message, "Give one name, in lower case.")
        workload = fields.text("workload")
        if not workload:
            return cls(namespace)
        word, _slash, name = workload.partition("/")
        kind = _kind_for(word)
        if not (kind and is_name(name)):
            message = f"{fields.label('workload')} ({as_line(workload, 80)}) is no workload."
            fix = f"Write KIND/NAME, as in deployment/web. The kinds are {', '.join(_KINDS)}."
            raise BadInput(message, fix)
        return cls(namespace, kind, name)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.namespace or self.kind)

    def __str__(self) -> str:
        place = f"the namespace {self.namespace}" if self.namespace else "the cluster"
        return f"{self.kind}/{self.name} in {place}" if self.kind else place


def _kind_for(word: str) -> str | None:
    word, _dot, group = word.lower().partition(".")
    for name, kind in _KINDS.items():
        is_its_group = not group or kind.root == f"/apis/{group.removeprefix('v1.')}/v1"
        if word in (name, f"{name}s", kind.short) and is_its_group:
            return name
    return None


def list_path(kind: str, namespace: str | None) -> str:
    root = _KINDS[kind].root if kind in _KINDS else "/api/v1"
    return f"{root}/namespaces/{namespace}/{kind}s" if namespace else f"{root}/{kind}s"


def pods_in(api: Api, scope: Scope) -> tuple[Scope, Iterator[Json]]:
    """Return the scope with its workload's namespace, and its pods page by page."""
    if not scope.kind:
        return scope, api.items(list_path("pod", scope.namespace), fieldSelector=_UNFINISHED)
    workload = _workload(api, scope.kind, scope)
    scope = replace(scope, namespace=as_word(workload["metadata"]["namespace"]))
    if scope.kind == "pod":
        return scope, iter([workload])

    # Selectors may overlap, so they only make the lists short, and the owners decide.
    selector = _label_selector(workload)
    owners = {workload["metadata"]["uid"]}
    through = _KINDS[str(scope.kind)].through
    if through:
        between = api.items(list_path(through, scope.namespace), **selector)
        owners = {each["metadata"]["uid"] for each in between if _is_owned(each, owners)}
    pods = api.items(list_path("pod", scope.namespace), fieldSelector=_UNFINISHED, **selector)
    return scope, (pod for pod in pods if _is_owned(pod, owners))


def require_namespace(api: Api, namespace: str) -> None:
    """A list in a namespace that does not exist is merely empty."""
    try:
        found = api.find(f"/api/v1/namespaces/{namespace}")
    except Forbidden:
        return
    if found is None:
        message = f"The cluster has no namespace {namespace}."
        raise BadInput(message, "Check nodemend_namespace, and the cluster's context.")


def _workload(api: Api, kind: str, scope: Scope) -> Json:
    named = api.items(list_path(kind, scope.namespace), fieldSelector=f"metadata.name={scope.name}")
    found = [each for each in named if each["metadata"]["name"] == scope.name]
    if len(found) == 1:
        return found[0]
    if found:
        namespaces = some_of([as_word(each["metadata"]["namespace"]) for each in found])
        message = f"Several namespaces have a {kind}/{scope.name}: {namespaces}."
        raise BadInput(message, "Choose one with nodemend_namespace.")
    if scope.namespace:
        require_namespace(api, scope.namespace)
    raise BadInput(f"There is no {scope}.", "Check nodemend_workload, and the cluster's context.")


def _label_selector(workload: Json) -> dict[str, str]:
    selector = workload.get("spec", {}).get("selector") or {}
    terms = [f"{key}={value}" for key, value in (selector.get("matchLabels") or {}).items()]
    for term in selector.get("matchExpressions") or ():
        values = ",".join(term.get("values") or ())
        terms.append(_OPERATORS[term["operator"]].format(key=term["key"], values=values))
    return {"labelSelector": ",".join(terms)} if terms else {}


def _is_owned(item: Json, owners: set[str]) -> bool:
    return any(owner["uid"] in owners for owner in item["metadata"].get("ownerReferences") or ())
