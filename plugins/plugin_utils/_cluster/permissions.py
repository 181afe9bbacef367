"""Asking whether a request will be allowed, so that no rollout stops halfway for a missing role."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.catalogue import Code
from .._core.findings import Refusal
from . import lease
from .api import GRANT, Api, Forbidden, NotFound
from .readiness import HEARTBEAT_NAMESPACE

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_COORDINATION = "coordination.k8s.io"


@dataclass(frozen=True)
class Permission:
    purpose: str
    verb: str
    resource: str  # with its subresource after a slash
    namespace: str = ""
    group: str = ""
    name: str = ""

    def __str__(self) -> str:
        words = [self.verb, self.resource, self.name]
        if self.namespace:
            words.append(f"in the namespace {self.namespace}")
        return " ".join(filter(None, words))

    def is_granted(self, api: Api) -> bool:
        resource, _slash, subresource = self.resource.partition("/")
        attributes = {
            "verb": self.verb,
            "group": self.group,
            "resource": resource,
            "subresource": subresource,
            "namespace": self.namespace,
            "name": self.name,
        }
        review = {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": attributes},
        }
        try:
            return bool(api.send("POST", _REVIEWS, review)["status"]["allowed"])
        except (Forbidden, NotFound):
            return True  # this cluster does not tell, so the request itself will


def refusal(denied: list[Permission]) -> Refusal:
    purposes = " or to ".join(dict.fromkeys(each.purpose for each in denied))
    message = f"The cluster does not allow these credentials to {purposes}."
    return Refusal(Code.CLUSTER_API, message, GRANT, "; ".join(map(str, denied)))


_AWAIT = "see whether a Node is Ready"
_TAKE_TURNS = "take turns on the control planes"
_DRAIN = "drain a Node"

TO_AWAIT = [
    Permission(_AWAIT, "get", "nodes"),
    Permission(_AWAIT, "get", "leases", HEARTBEAT_NAMESPACE, _COORDINATION),
]
TO_TAKE_TURNS = [
    Permission(_TAKE_TURNS, verb, "leases", lease.NAMESPACE, _COORDINATION, lease.NAME)
    for verb in ("get", "update")
]
TO_MAKE_LEASE = Permission(_TAKE_TURNS, "create", "leases", lease.NAMESPACE, _COORDINATION)
TO_DRAIN = [Permission(_DRAIN, "patch", "nodes"), Permission(_DRAIN, "list", "pods")]


def to_evict_in(namespace: str) -> Permission:
    return Permission(_DRAIN, "create", "pods/eviction", namespace)
