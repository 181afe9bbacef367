"""How the stand-in says no."""

from __future__ import annotations

from http import HTTPStatus


class Rejected(Exception):
    def __init__(self, reason: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(f"{status:d} {reason}")
        self.reason = reason
        self.status = status


def require(condition: object, reason: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
    if not condition:
        raise Rejected(reason, status)
