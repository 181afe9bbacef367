"""Something in the cluster that one run holds at a time, and that a killed run does not keep.

The holder writes a new stamp every few seconds. Others take over once they have seen the stamp
stand still, so the controllers' clocks need not agree.
"""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone

from ...module_utils._files import Json
from .._core.findings import Refusal
from .api import MAY_PASS, Conflict

Pause = Callable[[], None]  # waits a moment between two looks, and may end the wait by raising

_RENEW_SECONDS = 3
_CLOCK_ERROR = 300  # a stamp that is this much too old needs no watching
_TIME = "%Y-%m-%dT%H:%M:%S.%fZ"
_WRITES = 5  # that may meet a conflict


@dataclass(frozen=True)
class Holding:
    holder: str
    stamp: str  # a time
    seconds: int  # for which one stamp holds

    def has_lapsed(self, seconds_unchanged: float) -> bool:
        if seconds_unchanged > self.seconds:
            return True
        with suppress(ValueError):
            stamped = datetime.strptime(self.stamp, _TIME).replace(tzinfo=timezone.utc)
            return time.time() - stamped.timestamp() > self.seconds + _CLOCK_ERROR
        return False


def stamp_of_now() -> str:
    return datetime.now(timezone.utc).strftime(_TIME)


class Claim(ABC):
    """A write carries the version that was read, so that of two runs only one succeeds."""

    def __init__(self, holder: str) -> None:
        self.holder = holder
        self._is_released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    @abstractmethod
    def _read(self) -> Json: ...

    @abstractmethod
    def _holding(self, stored: Json) -> Holding | None: ...

    @abstractmethod
    def _write(self, stored: Json, *, is_renewal: bool) -> None: ...

    @abstractmethod
    def _clear(self, stored: Json) -> None: ...

    @abstractmethod
    def _busy(self, holder: str) -> Refusal: ...

    def take(self, patience: int, pause: Pause) -> bool:
        """Give each other holder `patience` seconds. Return whether there was one."""
        seen: Holding | None = None
        seen_at = waiting_since = time.monotonic()
        has_waited = False
        while True:
            try:
                stored = self._read()
                holding = self._holding(stored)
                now = time.monotonic()
                if holding and seen and holding.holder != seen.holder:
                    waiting_since = now
                if holding != seen:
                    seen, seen_at = holding, now
                if (
                    not holding
                    or holding.holder == self.holder
                    or holding.has_lapsed(now - seen_at)
                ):
                    self._write(stored, is_renewal=False)
                    self._renewer.start()
                    return has_waited
                # One whose stamp stands still may be about to lapse.
                lapses_soon = holding.seconds <= 60 and seen_at - waiting_since < patience
                if now - waiting_since > patience and not lapses_soon:
                    raise self._busy(holding.holder)
            except Conflict:
                if time.monotonic() - waiting_since > patience:
                    raise
            except MAY_PASS:
                # The holder may be restarting the API server, and then cannot renew either.
                seen_at = time.monotonic()
                if seen_at - waiting_since > patience:
                    raise
            has_waited = has_waited or seen is not None
            pause()

    def renew(self) -> None:
        """Raise Refusal unless it is still ours."""
        holding = self._if_held_by(self.holder, lambda stored: self._write(stored, is_renewal=True))
        if holding is None or holding.holder != self.holder:
            raise self._busy(holding.holder if holding else "unknown")

    def release(self) -> None:
        """Give it up, if it is ours. This may be called again after a refusal."""
        self._is_released.set()
        if self._renewer.is_alive():
            self._renewer.join()
        self._if_held_by(self.holder, self._clear)

    def release_if_still(self, seen: Holding) -> bool:
        """Give it up for a run that has ended. Return whether it stood as it was seen."""
        return self._if_held_by(seen.holder, self._clear, seen.stamp) == seen

    def _if_held_by(
        self, holder: str, write: Callable[[Json], None], stamp: str | None = None
    ) -> Holding | None:
        """Return the holding that was found."""
        attempts = 1
        while True:
            stored = self._read()
            holding = self._holding(stored)
            try:
                if holding and holding.holder == holder and stamp in (None, holding.stamp):
                    write(stored)
                return holding
            except Conflict:
                attempts += 1
                if attempts > _WRITES:
                    raise

    def _keep_renewing(self) -> None:
        while not self._is_released.wait(_RENEW_SECONDS):
            with suppress(Refusal):  # an outage may pass, and `renew` tells whoever needs to know
                self.renew()
