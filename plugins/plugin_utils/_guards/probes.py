"""Reading the results of probes, and putting them into words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from ...module_utils._probe_rules import rejected_logins, route_works
from ...module_utils._protocol.checks import RouteCheck
from ...module_utils._protocol.probes import ProbeResult, ProbeSpec
from .._core import handshakes, names
from .._core.catalogue import Code
from .._core.findings import Finding
from .._runtimes.interface.runtime import Runtime

# These say that a registry is out of order, and not that the node's settings for it are wrong.
OUTAGES = (Code.UNREACHABLE, Code.DNS, Code.PROXY, Code.RATE_LIMITED, Code.CERTIFICATE_DATES)

# When the runtime fails like this and our own probe does not, it has not read its files.
TRANSPORT_FAULTS = (
    Code.HTTP_REGISTRY,
    Code.HTTPS_REGISTRY,
    Code.UNTRUSTED_CA,
    Code.CERTIFICATE_NAME,
    Code.CERTIFICATE_DATES,
    Code.CLIENT_CERTIFICATE,
)

WRONG_PATH_FIX = "Correct the path in that URL, or the `override_path` beside it."
_REGISTRY_ANSWERED = (
    Code.UNAUTHORIZED,
    Code.IMAGE_NOT_FOUND,
    Code.WRONG_PLATFORM,
    Code.IMAGE_FORMAT,
    Code.RATE_LIMITED,
)

# These tell the least, since a runtime that tries both schemes always fails with one of them.
_WRONG_SCHEME = (Code.HTTP_REGISTRY, Code.HTTPS_REGISTRY)


def run_probes(runtime: Runtime, specs: Sequence[ProbeSpec]) -> list[ProbeResult]:
    """Return the result of each probe, at the cost of another look if one has not been made."""
    return runtime.plan.snapshot.probe(specs, runtime.network_environment)


def results_in_hand(runtime: Runtime, specs: Iterable[ProbeSpec]) -> list[ProbeResult]:
    """Return the results of those probes that have been made already."""
    env = runtime.network_environment
    results = []
    for spec in specs:
        result = runtime.plan.snapshot.probed(spec, env)
        if result:
            results.append(result)
    return results


def got_through(result: ProbeResult) -> bool:
    """Return whether the transport worked, whatever the registry then said."""
    return result["code"] is None or result["code"] in _REGISTRY_ANSWERED


def all_failed(results: Iterable[ProbeResult]) -> bool:
    return all(result["code"] for result in results)


def most_telling(failures: Sequence[ProbeResult]) -> ProbeResult:
    """Return the failure that got furthest."""
    # Of equals the last wins, since the registry itself comes after its mirrors.
    return max(reversed(failures), key=_how_telling)


def _how_telling(failure: ProbeResult) -> int:
    if got_through(failure):
        return 2
    if failure["code"] in _WRONG_SCHEME:
        return 0
    return 1


def probe_finding(subject: str, failure: ProbeResult) -> Finding:
    code = Code(failure["code"])
    if handshakes.blames_node_clock(failure):
        code = Code.NODE_CLOCK
    evidence = failure["detail"]
    if failure["step"] == "tls":
        evidence = handshakes.explain_failure(failure)
    return Finding(code, "error", f"{subject} {code.of_server}.", code.advice, evidence)


def judge(check: RouteCheck, results: list[ProbeResult]) -> list[Finding]:
    """Return one error if the route does not work, or else a warning for each broken mirror."""
    if route_works(check, results):
        return _broken_mirror_warnings(check, results)
    return [_route_error(check, results)]


def _route_error(check: RouteCheck, results: list[ProbeResult]) -> Finding:
    rejected = rejected_logins(check, results)
    cause = rejected[0] if rejected else most_telling(results)
    error = probe_finding(_subject(check, results, cause), cause)

    evidence = [error.evidence]
    for result in results:
        if result["code"] and names.host_of(result["url"]) != names.host_of(cause["url"]):
            evidence.append(result["detail"])
    if is_on_wrong_path(check["name"], cause):
        message = f"The node's settings ask {check['name']} at {cause['url']}, and not at /v2."
        error = Finding(Code.IGNORED_CONFIG, "error", message, WRONG_PATH_FIX)
    return replace(error, evidence=" ".join(evidence))


def is_on_wrong_path(name: str, failure: ProbeResult) -> bool:
    """Return whether the registry itself found nothing, when asked below an unusual path."""
    if failure["status"] != 404 or not names.serves(failure["url"], name):
        return False
    return urlsplit(failure["url"]).path != "/v2"


def _broken_mirror_warnings(check: RouteCheck, results: list[ProbeResult]) -> list[Finding]:
    # A mirror may be tried over both HTTPS and HTTP.
    attempts_by_mirror: dict[str, list[ProbeResult]] = {}
    for probe, result in zip(check["probes"], results, strict=True):
        if probe["mirror"]:
            attempts_by_mirror.setdefault(probe["mirror"], []).append(result)

    fix = "Pulls go on to the next endpoint. Mend the mirror, or take it off the list."
    warnings = []
    for attempts in attempts_by_mirror.values():
        if all_failed(attempts):
            failure = most_telling(attempts)
            error = probe_finding(_subject(check, results, failure), failure)
            warnings.append(replace(error, severity="warning", fix=fix))
    return warnings


def _subject(check: RouteCheck, results: list[ProbeResult], result: ProbeResult) -> str:
    """Return the words for the server that one of the results came from."""
    probe = check["probes"][results.index(result)]
    if probe["mirror"]:
        return f"The mirror {result['url']} of {check['name']}"
    return check["name"]
