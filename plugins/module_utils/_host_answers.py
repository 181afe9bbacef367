"""How each host answered containerd, which gives one error for all of them but logs each.

Those lines name the host and not the image. So two registries that share a host take turns.
"""

import contextlib
import re
import threading
import time
from typing import TYPE_CHECKING, Callable, Dict, Iterator, List, Optional, Tuple

from . import _systemd as systemd
from ._pull_errors import classify
from ._pull_replies import registry_answered

if TYPE_CHECKING:
    from ._protocol.pulls import MissingImage, Reach

_HOST_LINE = re.compile(
    r'msg="(?:trying next host|fetch failed)(?P<status>[^"]*)"'
    r'(?: error="(?P<error>.*)")? host="?(?P<host>[^\s"]+)'
)
_COMPLAINT = re.compile(r'msg="failed to decode \S*hosts\.toml".*')
_LINES_SEARCHED = 2000
_POLL_SECONDS = 0.25
_JOURNAL_DELAY = 1
# Once one host has answered, the others get this long. A firewall may hold one up for a minute.
_GRACE_SECONDS = 5

_turns = threading.Condition()
_in_progress: List[Tuple[str, List[str]]] = []  # each registry, and the hosts that it waits for


def with_host_answers(
    ask: Callable[[], "Reach"], name: str, unit: str, missing: "MissingImage"
) -> "Reach":
    """Call `ask`, which has the runtime pull `name`, and add what its journal shows."""
    awaited = list(missing["hosts"])
    with _turn(missing["registry"], awaited):
        began = time.time()
        pull = _Pull(ask)
        give_up_at = float("inf")
        while True:
            pull.join(_POLL_SECONDS)
            has_ended = not pull.is_alive()
            lines, is_whole = _lines_of_pull(unit, began, name)
            answers = _answers(lines, missing["hosts"])
            with _turns:
                awaited[:] = [host for host in awaited if host not in answers]
                _turns.notify_all()
            if has_ended and not lines:
                give_up_at = min(give_up_at, time.time() + _JOURNAL_DELAY)
            elif has_ended or answers:
                give_up_at = min(give_up_at, time.time() + _GRACE_SECONDS)
            if (has_ended and is_whole) or time.time() > give_up_at:
                break
            if has_ended:
                time.sleep(_POLL_SECONDS / 5)

    reach = pull.outcome()
    # Older versions log no hosts, a higher log level hides them, and the journal may drop lines.
    if answers or (is_whole and any(_HOST_LINE.search(line) for line in lines)):
        reach["answers"] = answers
        reach["answers_are_all"] = is_whole
    for complaint in filter(None, map(_COMPLAINT.search, lines)):
        reach["complaint"] = complaint.group()
    return reach


class _Pull(threading.Thread):
    """A daemon thread, so that a pull which still waits for a later host can be left behind."""

    def __init__(self, ask: Callable[[], "Reach"]) -> None:
        super().__init__(daemon=True)
        self._ask = ask
        self._reach: "Reach" = {"answered": False, "code": None, "error": ""}
        self._error: Optional[Exception] = None
        self.start()

    def run(self) -> None:
        try:
            self._reach = self._ask()
        except Exception as error:
            self._error = error

    def outcome(self) -> "Reach":
        if self._error:
            raise self._error
        return self._reach


@contextlib.contextmanager
def _turn(registry: str, awaited: List[str]) -> Iterator[None]:
    def is_free() -> bool:
        others = [hosts for other, hosts in _in_progress if other != registry]
        return not any(set(hosts) & set(awaited) for hosts in others)

    entry = (registry, awaited)
    with _turns:
        _turns.wait_for(is_free)
        _in_progress.append(entry)
    try:
        yield
    finally:
        with _turns:
            _in_progress[:] = [other for other in _in_progress if other is not entry]
            _turns.notify_all()


def _lines_of_pull(unit: str, since: float, name: str) -> Tuple[List[str], bool]:
    """Return what was logged from the start of a pull, and whether its end is among it."""
    lines: List[str] = []
    for line in systemd.log(unit, since, _LINES_SEARCHED):
        if f'PullImage \\"{name}\\" failed' in line:
            return lines, True
        if lines or name in line:
            lines.append(line)
    return lines, False


def _answers(lines: List[str], hosts: List[str]) -> Dict[str, Optional[str]]:
    answers: Dict[str, Optional[str]] = {}
    for match in filter(None, map(_HOST_LINE.search, lines)):
        host = match.group("host")
        if host not in hosts or answers.get(host) == "image-not-found":
            continue
        error = match.group("error")
        if error is None:
            error = match.group("status").replace("http.StatusNotFound", "status: 404")
        if registry_answered(error):
            answers[host] = classify(error)
    return answers
