"""The registries that containerd reaches only by a leniency which its next build may lack.

Go grows stricter about TLS with each release, and who builds containerd picks the Go. So a version
of containerd settles little, and most of this is a doubt.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._protocol.probes import Outdated
from ..._core import names
from ..._core.catalogue import Code
from ..._core.certificates import presented
from ..._core.upgrade_breaks import Break, Effect
from ..._core.upgrade_targets import Target
from ..._core.wording import some_of
from ..._features.containerd_upgrade.pulls import running_images
from ..._planning.snapshot import NeedMore
from ..._runtimes.interface.runtime import Runtime
from ..attempt import Attempt
from ..pull_targets import PullTarget
from ..pull_trace import PullTrace
from ..tracing import trace_pull

_MOST_TRACED = 50
_FIRST_THAT_NEEDS_GO_1_17 = (1, 6)
_OUTDATED: dict[Outdated, tuple[str, str]] = {
    "sha1": ("a certificate that is signed with SHA-1", "Reissue it with SHA-256."),
    "negative-serial": ("a certificate with a negative serial number", "Reissue it."),
    "key-exchange": ("a key exchange other than ECDHE", "Have the server prefer ECDHE."),
}
_COMPARE = (
    "Look for a GODEBUG in containerd's unit, for TLS before 1.2 or an old certificate on the "
    "server, and for settings that only the running daemon has. Try a pull on one upgraded node."
)


def leniency_breaks(
    runtime: Runtime, target: Target, traced: Sequence[PullTrace]
) -> Iterator[Break]:
    """`traced` has the pulls that the diagnosis has followed for its own reasons."""
    traces = [trace for trace in traced if trace.runtime.daemon is runtime.daemon]
    known = {trace.target.registry for trace in traces}
    pulls = [pull for pull in _pulls_in_use(runtime) if pull.registry not in known]
    for trace in (*traces, *_traces_of(runtime, pulls[:_MOST_TRACED])):
        for attempt in trace.tried:
            yield from _attempt_breaks(trace, attempt, target)
    if pulls[_MOST_TRACED:]:
        what = f"pulls may fail from registries past the first {_MOST_TRACED}, which were not tried"
        left_out = some_of([pull.registry for pull in pulls[_MOST_TRACED:]])
        yield Break(what, "Try them on one upgraded node.", left_out, "may_break")


def _pulls_in_use(runtime: Runtime) -> list[PullTarget]:
    running = running_images(runtime)
    configured = sorted(runtime.configured(runtime.plan.before))
    return [
        PullTarget(name, running.get(name, [None])[0], "suspect")
        for name in dict.fromkeys([*running, *configured])
        if name in (names.EVERY_OTHER, names.valid_registry(name))
    ]


def _traces_of(runtime: Runtime, pulls: Sequence[PullTarget]) -> list[PullTrace]:
    """Have one more look answer for all of them."""
    traces = []
    needs = []
    for pull in pulls:
        try:
            traces.append(trace_pull(runtime, pull))
        except NeedMore as more:
            needs.append(more)
    if needs:
        paths = [path for more in needs for path in more.paths]
        raise NeedMore(paths, [question for more in needs for question in more.questions])
    return traces


def _attempt_breaks(trace: PullTrace, attempt: Attempt, target: Target) -> Iterator[Break]:
    if trace.daemon_failure and trace.has_daemons_word:
        return  # it has nothing to lose
    pulls = f"pulls from {names.in_words(trace.target.registry)}"
    if attempt.is_mirror:
        pulls += f" through {attempt.endpoint.host}"
    evidence = str(attempt)
    for each in attempt.result.get("outdated", ()):
        cause, steps = _OUTDATED[each]
        what = f"{pulls} may fail, since a newer Go refuses {cause}"
        yield Break(what, steps, evidence, "may_break")

    is_reached = trace.only_daemon_reaches(attempt)
    is_unsettled = not attempt.got_through and not trace.has_daemons_word
    if _has_only_common_name(attempt) and (is_reached or is_unsettled):
        is_sure = is_reached and target.version >= _FIRST_THAT_NEEDS_GO_1_17
        effect: Effect = "breaks" if is_sure and not trace.got_through else "may_break"
        verb = "fail" if effect == "breaks" else "may fail"
        what = f"{pulls} {verb}, since its certificate has the name only as a Common Name"
        steps = "Reissue it with a SAN first. GODEBUG=x509ignoreCN=0 does nothing from Go 1.17."
        yield Break(what, steps, evidence, effect)
    elif is_reached or (is_unsettled and attempt.result.get("is_doubtful")):
        what = f"{pulls} may fail, since nodemend's own probe fails there, and a newer Go may too"
        yield Break(what, _COMPARE, f"{evidence}\n{trace.daemon_words}".strip(), "may_break")


def _has_only_common_name(attempt: Attempt) -> bool:
    if attempt.code != Code.CERTIFICATE_NAME:
        return False
    leaves = presented(attempt.result)[:1]
    return any(not (leaf.dns_names or leaf.ip_addresses) for leaf in leaves)
