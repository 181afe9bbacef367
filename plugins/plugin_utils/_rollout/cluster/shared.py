"""One cluster as all forks of a rollout see it. One fork asks, and the others read its answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast

from ..._cluster.api import Api
from ..._cluster.kubeconfig import Credentials
from ..._core.findings import Finding, Refusal
from .. import run_store
from ..run_store import Table

Value = TypeVar("Value")

_LONGEST_REQUEST = 30  # seconds


@dataclass(frozen=True)
class _Fetched:
    value: object = None
    refusal: Finding | None = None


@dataclass(frozen=True)
class SharedCluster:
    """Hosts may have different clusters, and `key` tells those apart."""

    rollout: str
    key: str

    def table(self, name: str) -> Table[Any]:
        return Table(self.rollout, "clusters", self.key, name)

    def once(self, name: str, fetch: Callable[[], Value]) -> Value:
        """Return what `fetch` gave the first fork that asked, or raise its refusal."""
        fetched: Table[_Fetched] = self.table("fetched")
        if name not in fetched:
            with run_store.locked(f"{self.rollout} {self.key} {name}"):
                if name not in fetched:
                    fetched.put(name, _attempt(fetch))
        outcome = fetched[name]
        if outcome.refusal:
            raise Refusal.of(outcome.refusal)
        return cast(Value, outcome.value)

    def known(self, name: str) -> Any:
        """Return what `once` has fetched, or None if it has not, or was refused."""
        outcome: _Fetched | None = self.table("fetched").get(name)
        return outcome.value if outcome else None

    def log_in(self, load: Callable[[], Credentials], timeout: int) -> None:
        self.once("login", lambda: (load(), min(timeout, _LONGEST_REQUEST)))

    @property
    def credentials(self) -> Credentials:
        credentials: Credentials = self.known("login")[0]
        return credentials

    @property
    def api(self) -> Api:
        return _api_of_this_process(self)


@cache
def _api_of_this_process(cluster: SharedCluster) -> Api:
    return Api(*cluster.known("login"))


def _attempt(fetch: Callable[[], object]) -> _Fetched:
    try:
        return _Fetched(fetch())
    except Refusal as refusal:
        return _Fetched(refusal=refusal.finding)
