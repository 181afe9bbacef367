"""How far one pull gets, endpoint by endpoint. `tracing.py` makes a trace."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from ...module_utils._protocol.daemons import StoredImage
from ...module_utils._protocol.probes import ProbeResult
from ...module_utils._protocol.questions import Reach
from .._core import handshakes
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.route import Endpoint, short_url
from .._guards.probes import got_through, probe_finding
from .._runtimes.interface.runtime import Runtime
from .pull_targets import PullTarget

NEEDS_A_SETTING = (
    Code.HTTP_REGISTRY,
    Code.HTTPS_REGISTRY,
    Code.UNTRUSTED_CA,
    Code.CLIENT_CERTIFICATE,
)
OUT_OF_REACH = (Code.DNS, Code.UNREACHABLE)
_STEP_NAMES: dict[str | None, str] = {"dns": "DNS", "tcp": "TCP", "tls": "TLS", "http": "HTTP"}


class ReturnedEndpoint(TypedDict):
    url: str
    code: str | None
    step: str | None
    detail: str


class ReturnedPull(TypedDict):
    """An item of the `pulls` that diagnose returns."""

    runtime: str
    registry: str
    image: str | None
    works: bool
    endpoints: list[ReturnedEndpoint]


@dataclass(frozen=True)
class Attempt:
    endpoint: Endpoint
    is_mirror: bool
    result: ProbeResult
    over_http: ProbeResult | None = None  # what plain HTTP gives, where HTTPS fails
    without_proxy: ProbeResult | None = None

    @property
    def code(self) -> Code | None:
        """Return why it fails, or None if it works."""
        if self.result["code"] is None:
            return None
        code = Code(self.result["code"])
        # Nothing on port 443 and a registry on port 80 is an HTTP registry too.
        if code == Code.UNREACHABLE and self.over_http and got_through(self.over_http):
            return Code.HTTP_REGISTRY
        return code

    @property
    def got_through(self) -> bool:
        return got_through(self.result)

    @property
    def was_sent_on(self) -> bool:
        """The endpoint answered, and the failure is that of its token service or of a redirect."""
        return bool(self.result["status"]) and self.result["step"] in ("dns", "tcp", "tls")

    @property
    def detail(self) -> str:
        if self.result["step"] == "tls":
            return handshakes.explain_failure(self.result)
        return self.result["detail"]

    def failure(self, subject: str) -> Finding:
        """Return the finding for an attempt that fails. `subject` begins its message."""
        return probe_finding(subject, {**self.result, "code": self.code})

    def __str__(self) -> str:
        place = short_url(self.result["url"])
        if self.is_mirror:
            place = f"mirror {place}"
        way = self.endpoint.describe()
        if self.result["proxy"]:
            way += f", through {self.result['proxy']}"
        outcome = "works"
        if self.code:
            step = self.result["step"]
            outcome = f"fails at the {_STEP_NAMES.get(step, step)} step"
        return f"{place} ({way}) {outcome}: {self.detail}"


@dataclass(frozen=True)
class PullTrace:
    runtime: Runtime
    target: PullTarget
    attempts: tuple[Attempt, ...]
    reach: Reach | None  # the running daemon's own try, for an image that cannot exist
    copy: StoredImage | None  # the image, if the node has it and was asked
    layer_store: ProbeResult | None = None  # of the server that the error names for layers

    @property
    def tried(self) -> tuple[Attempt, ...]:
        """Return the attempts up to the first endpoint that has the image, for any platform."""
        for index, attempt in enumerate(self.attempts):
            if attempt.code in (None, Code.WRONG_PLATFORM):
                return self.attempts[: index + 1]
        return self.attempts

    @property
    def works(self) -> bool:
        return bool(self.attempts) and self.tried[-1].code is None

    @property
    def got_through(self) -> bool:
        """Some endpoint's transport works, whatever it then said."""
        return any(attempt.got_through for attempt in self.attempts)

    @property
    def culprit(self) -> Attempt:
        """Return the attempt that best explains a failed pull."""
        return max(self.tried, key=_blame)

    @property
    def evidence(self) -> str:
        return "\n".join(dict.fromkeys(str(attempt) for attempt in self.tried))

    def as_dict(self) -> ReturnedPull:
        endpoints: list[ReturnedEndpoint] = []
        for attempt in self.tried:
            endpoints.append(
                {
                    "url": attempt.result["url"],
                    "code": attempt.code.value if attempt.code else None,
                    "step": attempt.result["step"],
                    "detail": attempt.detail,
                }
            )
        return {
            "runtime": self.runtime.name,
            "registry": self.target.registry,
            "image": str(self.target.image) if self.target.image else None,
            "works": self.works,
            "endpoints": endpoints,
        }


def _blame(attempt: Attempt) -> tuple[bool, ...]:
    """Rank an attempt as the cause of a failure. The highest is to blame."""
    was_reached = (
        attempt.got_through
        or attempt.was_sent_on
        or attempt.code in NEEDS_A_SETTING
        or attempt.result["step"] == "tls"
    )
    # Among servers that were reached, the registry itself counts. If none was, as in a closed
    # network, it is the mirror that should have been.
    is_preferred = not attempt.is_mirror if was_reached else attempt.is_mirror
    return attempt.code == Code.WRONG_PLATFORM, was_reached, is_preferred, attempt.got_through
