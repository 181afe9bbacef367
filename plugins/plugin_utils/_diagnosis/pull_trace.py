"""How far one pull gets, and whether the daemon bears that out. `tracing.py` makes a trace."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from ...module_utils._protocol.daemons import StoredImage
from ...module_utils._protocol.probes import ProbeResult
from ...module_utils._protocol.pulls import PullResult, Reach
from .._core.catalogue import Code
from .._explain.evidence import excerpt
from .._guards.runtime_proofs import why_reach_shows_nothing
from .._runtimes.interface.runtime import Runtime
from .attempt import NEEDS_A_SETTING, Attempt
from .pull_targets import PullTarget


class ReturnedEndpoint(TypedDict):
    url: str
    code: str | None
    step: str | None
    detail: str


class _OfPod(TypedDict, total=False):
    of_pod: bool  # there if it is a stuck pod's pull, which may bring secrets


class ReturnedPull(_OfPod):
    """An item of the `pulls` that diagnose returns."""

    runtime: str
    registry: str
    image: str | None
    works: bool | None
    endpoints: list[ReturnedEndpoint]


@dataclass(frozen=True)
class PullTrace:
    runtime: Runtime
    target: PullTarget
    attempts: tuple[Attempt, ...]
    reach: Reach | None  # the running daemon's own try, for an image that cannot exist
    copy: StoredImage | None  # the image, if the node has it and was asked
    layer_store: ProbeResult | None = None  # of the server that the error names for layers
    pulled: PullResult | None = None  # a real pull, if one was asked for
    meant_attempts: tuple[Attempt, ...] = ()  # of the mirrors that only unread settings have

    @property
    def tried(self) -> tuple[Attempt, ...]:
        """Return the attempts up to the first endpoint that has the image, for any platform."""
        for index, attempt in enumerate(self.attempts):
            if attempt.code in (None, Code.WRONG_PLATFORM) or self._ends_the_pull(attempt):
                return self.attempts[: index + 1]
        return self.attempts

    def _ends_the_pull(self, attempt: Attempt) -> bool:
        return attempt.is_web_page and self.runtime.engine.stops_at_web_page

    @property
    def ends_at_web_page(self) -> bool:
        return bool(self.attempts) and self._ends_the_pull(self.tried[-1])

    @property
    def probe_works(self) -> bool:
        return bool(self.attempts) and self.tried[-1].code is None

    @property
    def works(self) -> bool | None:
        """Return the daemon's own verdict, or None if it has given none.

        A failure of our probe stands unless the daemon is seen to get further.
        """
        if self.pulled and self.pulled["works"] is not None:
            return self.pulled["works"]
        runtime = self.runtime
        if not self.attempts or runtime.is_unsafe_to_ask(runtime.plan.before, self.target.registry):
            return False
        if self.probe_works and self.has_unrefuted_failure:
            return None
        if self.reach and self.reach.get("has_image"):
            # That look-up does not read the manifest.
            if self.culprit.code in (Code.WRONG_PLATFORM, Code.IMAGE_FORMAT):
                return False if self.culprit.is_final else None
            return True
        if self.probe_works:
            return self._daemon_agrees()
        if self.needs_a_pods_login or self.daemon_gets_further:
            return None
        return False

    @property
    def has_unrefuted_failure(self) -> bool:
        """It was seen to fail in a way that no look at the manifest shows, and has not worked."""
        return self.target.late_fault is not None and self.copy is None

    def _daemon_agrees(self) -> bool | None:
        reach = self.reach
        if reach is None:
            return None if self.runtime.daemon.is_ready else False
        serving = [attempt for attempt in self.attempts if attempt.code is None]
        if any(self._is_confirmed(attempt) for attempt in serving):
            return True
        if reach.get("is_unfinished"):
            return None
        if reach.get("never_asked"):
            return False
        if reach.get("got_no_token"):
            return False if any(attempt.result.get("got_token") for attempt in serving) else None
        # A registry may refuse, or fail on, any image that it lacks.
        if reach.get("is_trouble") or (reach["answered"] and reach["code"] != Code.IMAGE_NOT_FOUND):
            return None
        if "answers" in reach:
            is_settled = reach.get("answers_are_all") and not self.daemon_gets_further
            return False if is_settled else None
        return False if self._one_error_tells else None

    def _is_confirmed(self, attempt: Attempt) -> bool:
        """Return whether the daemon is seen to be let in at an endpoint."""
        answers = self._daemon_answers()
        if attempt.endpoint.host not in answers:
            return False
        if answers[attempt.endpoint.host] == Code.IMAGE_NOT_FOUND:
            return True
        # A made-up repository may well be refused.
        is_refused_a_token = self.reach is not None and self.reach.get("got_no_token")
        return not self.target.image and not (is_refused_a_token and attempt.endpoint.login)

    def _daemon_answers(self) -> dict[str, str | None]:
        """Return each host that is known to have answered the daemon, with its code."""
        if self.reach is None:
            return {}
        if "answers" in self.reach:
            return self.reach["answers"]
        hosts = {attempt.endpoint.host for attempt in self.attempts}
        if self.reach["answered"] and len(hosts) == 1:
            return {hosts.pop(): self.reach["code"]}
        return {}

    @property
    def daemon_gets_further(self) -> bool:
        if self.ends_at_web_page and not any(self._daemon_answers().values()):
            return False
        if self.reach and self.reach["answered"] and not self.got_through:
            # A runtime takes a proxy's own 403 for the registry's.
            is_turned_away = any(attempt.code == Code.PROXY for attempt in self.attempts)
            return not (is_turned_away and self.reach["code"] == Code.UNAUTHORIZED)
        for host, code in self._daemon_answers().items():
            attempts = [attempt for attempt in self.attempts if attempt.endpoint.host == host]
            if code == Code.IMAGE_NOT_FOUND and not any(attempt.is_final for attempt in attempts):
                return True
        return False

    def only_daemon_reaches(self, attempt: Attempt) -> bool:
        """Return whether the daemon gets an answer from a host at which our probes get none."""
        host = attempt.endpoint.host
        if any(each.got_through for each in self.attempts if each.endpoint.host == host):
            return False
        answers = self._daemon_answers()
        if self.got_through:
            return host in answers
        return self.daemon_gets_further and (host in answers or not answers)

    @property
    def has_daemons_word(self) -> bool:
        """The daemon's own try shows, for every endpoint, whether it answered."""
        if self.reach is None or self.reach.get("is_unfinished"):
            return False
        return bool(self.reach.get("answers_are_all")) or self._one_error_tells

    @property
    def _one_error_tells(self) -> bool:
        route = tuple(attempt.endpoint for attempt in self.attempts)
        return not why_reach_shows_nothing(self.runtime, self.target.registry, route)

    @property
    def needs_a_pods_login(self) -> bool:
        """The registry only wants a login. The node has none, and no pod is known to lack one."""
        if not self.attempts or self.target.is_sandbox or self.probe_works:
            return False
        keyring = self.target.keyring
        if keyring:
            return bool(keyring.with_flaw("unread")) and self.culprit.code == Code.UNAUTHORIZED
        if self.culprit.is_mirror or self.target.reported == Code.UNAUTHORIZED:
            return False
        return self.culprit.result.get("lacks_login", False)

    @property
    def daemon_failure(self) -> Reach | None:
        """Return the daemon's own try, if no host answered it."""
        if self.reach is None or self.reach["answered"] or self.reach.get("answers"):
            return None
        return None if self.works or self.reach.get("is_unfinished") else self.reach

    @property
    def daemon_words(self) -> str:
        """Return a line of evidence that quotes the daemon's error, if it gave one."""
        error = ""
        if self.pulled and self.pulled["error"]:
            error = self.pulled["error"]
        elif self.reach:
            error = f"{self.reach['error']} {self.reach.get('complaint', '')}".strip()
        return f"{self.runtime.name} says: {excerpt(error, bool)}" if error else ""

    @property
    def got_through(self) -> bool:
        """Some endpoint's transport works, whatever it then said."""
        return any(attempt.got_through for attempt in self.attempts)

    @property
    def culprit(self) -> Attempt:
        """Return the attempt that best explains a failed pull."""
        return self.tried[-1] if self.ends_at_web_page else max(self.tried, key=_blame)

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
        returned: ReturnedPull = {
            "runtime": self.runtime.name,
            "registry": self.target.registry,
            "image": str(self.target.image) if self.target.image else None,
            "works": self.works,
            "endpoints": endpoints,
        }
        if self.target.source == "pod":
            returned["of_pod"] = True
        if self.target.keyring and self.target.keyring.with_flaw("malformed"):
            returned["works"] = False  # the kubelet never asks the runtime
        return returned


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
