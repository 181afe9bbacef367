"""Probing a route before any write, and putting the results into words."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._files import Json
from ...module_utils._probe_rules import rejected_logins, route_works
from .._core import handshakes, names
from .._core.catalogue import Code
from .._core.findings import Finding, Refusal
from .._core.registry import Registry
from .._core.route import Endpoint, Route, endpoints_for, probe_specs
from .._runtimes.interface.runtime import Runtime

# Failures that say that a registry is out of order, and not that the node's settings for it are wrong.
OUTAGES = (Code.UNREACHABLE, Code.DNS, Code.PROXY, Code.RATE_LIMITED, Code.CERTIFICATE_DATES)


def got_through(result: Json) -> bool:
    """The transport worked, whatever the registry then said."""
    return result["code"] in (
        None,
        Code.UNAUTHORIZED,
        Code.IMAGE_NOT_FOUND,
        Code.WRONG_PLATFORM,
        Code.RATE_LIMITED,
    )


def probe_finding(subject: str, result: Json) -> Finding:
    code = Code(result["code"])
    evidence = handshakes.explain(result) if result["step"] == "tls" else result["detail"]
    return Finding(code, "error", f"{subject} {code.of_server}.", code.advice, evidence)


def most_telling(results: list[Json]) -> Json:
    """Of several failures, the last that got furthest: the registry itself comes after its mirrors."""
    return max(
        reversed(results), key=lambda each: (got_through(each), not each["code"].startswith("http"))
    )


def check_route(
    runtime: Runtime, name: str, route: Route, image: names.Image | None, new_logins: set[str]
) -> None:
    """Refuse now if the probes are in hand; otherwise have apply make them before it writes."""
    plan, env = runtime.plan, runtime.network_environment
    if not endpoints_for(route, image) and name != names.EVERY_OTHER:
        message = f"The node's settings leave nowhere to pull {name}'s images from."
        raise Refusal(
            Code.IGNORED_CONFIG, message, "Give it `mirrors`, or start afresh with `state: absent`."
        )
    for endpoint in route:
        if endpoint.missing_files:
            message = (
                f"Every pull from {name} fails, since its settings name a file that does not exist."
            )
            fix = "Give its `ca` again, or take it away with `remove`."
            raise Refusal(Code.CONTAINERD_CONFIG, message, fix, ", ".join(endpoint.missing_files))
    probes: list[Json] = [
        {
            "spec": spec,
            "mirror": None if endpoint.serves(name) else endpoint.url,
            "new_login": endpoint.host in new_logins,
        }
        for endpoint in _worth_probing(runtime, endpoints_for(route, image), name, image)
        for spec in _specs(runtime, endpoint, name, image)
    ]
    open_ended = name == names.EVERY_OTHER and not image
    check = {
        "type": "route",
        "id": len(plan.work.preflight),
        "name": name,
        "env": env,
        "probes": probes,
        "open_ended": open_ended,
    }
    specs = [each["spec"] for each in probes]
    if not plan.settings.check_mode and not all(plan.snapshot.probed(spec, env) for spec in specs):
        plan.work.preflight.append(check)
        return
    for finding in judge(check, plan.snapshot.probe(specs, env)):
        if finding.severity == "error":
            raise Refusal.of(finding)
        plan.add(finding)


def warn_of_unused_certificates(runtime: Runtime, registry: Registry) -> None:
    """A CA does nothing for a host that the node goes on reaching without verification."""
    given = {host: access for host, access in registry.hosts.items() if access.ca or access.client}
    route = runtime.route(runtime.plan.files, registry.name) if given else ()
    for host, access in given.items():
        endpoints = [each for each in route if each.host == host]
        if endpoints and not any(
            each.ca and each.verify if access.ca else each.client for each in endpoints
        ):
            message = f"The certificate that is given for {host} is not used, since the node does not verify that host."
            runtime.plan.warn(Code.IGNORED_CONFIG, message, "Add `transport: https`.")


def _worth_probing(
    runtime: Runtime, route: Route, name: str, image: names.Image | None
) -> Iterator[Endpoint]:
    """Every mirror, and the registry's own endpoints up to one that is known to work."""
    is_served = False
    for endpoint in route:
        if not (is_served and endpoint.serves(name)):
            yield endpoint
        known = runtime.plan.snapshot.probed(
            endpoint.probe_spec(name, image), runtime.network_environment
        )
        is_served |= bool(endpoint.serves(name) and known and not known["code"])


def _specs(
    runtime: Runtime, endpoint: Endpoint, name: str, image: names.Image | None
) -> list[Json]:
    """An endpoint that tries both HTTPS and HTTP needs only the one that is known to get through."""
    specs = probe_specs((endpoint,), name, image)
    known = (
        (spec, runtime.plan.snapshot.probed(spec, runtime.network_environment)) for spec in specs
    )
    return [spec for spec, result in known if result and got_through(result)][:1] or specs


def judge(check: Json, results: list[Json]) -> list[Finding]:
    """Warnings about mirrors that do not work, or one error if the route as a whole does not."""
    name = check["name"]

    def subject(result: Json) -> str:
        is_mirror = check["probes"][results.index(result)]["mirror"]
        return f"The mirror {result['url']} of {name}" if is_mirror else name

    if not route_works(check, results):
        worst = next(iter(rejected_logins(check, results)), None) or most_telling(results)
        finding = probe_finding(subject(worst), worst)
        others = [
            each["detail"]
            for each in results
            if each["code"] and names.host_of(each["url"]) != names.host_of(worst["url"])
        ]
        return [
            Finding(
                finding.code,
                "error",
                finding.message,
                finding.fix,
                " ".join([finding.evidence, *others]),
            )
        ]
    attempts: dict[str, list[Json]] = {}  # a mirror may be tried over both HTTPS and HTTP
    for each, result in zip(check["probes"], results, strict=True):
        if each["mirror"]:
            attempts.setdefault(each["mirror"], []).append(result)
    findings = []
    for tried in attempts.values():
        if all(each["code"] for each in tried):
            result = most_telling(tried)
            finding = probe_finding(subject(result), result)
            fix = "Pulls go on to the next endpoint. Mend the mirror, or take it off the list."
            findings.append(
                Finding(finding.code, "warning", finding.message, fix, finding.evidence)
            )
    return findings


# When the runtime fails like this and our own probe does not, it has not read its files.
TRANSPORT_FAULTS = (
    Code.HTTP_REGISTRY,
    Code.HTTPS_REGISTRY,
    Code.UNTRUSTED_CA,
    Code.CERTIFICATE_NAME,
    Code.CERTIFICATE_DATES,
    Code.CLIENT_CERTIFICATE,
)
