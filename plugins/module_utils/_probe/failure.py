"""How a probe ends early."""

from typing import Sequence


class Failure(Exception):
    """`detail` is shown to operators. It quotes no header, body or path, since any of them may hold a secret."""

    def __init__(self, code: str, step: str, detail: str, certificates: Sequence[bytes] = ()) -> None:
        super().__init__(detail)
        self.code = code
        self.step = step
        self.detail = detail
        self.certificates = list(certificates)
