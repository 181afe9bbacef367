"""A node's result, built from an allow-list: nothing that a node returned is passed on as it came."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Finding, Refusal, WordedFinding
from .._guards.probes import judge
from .._guards.runtime_proofs import left_images
from .._planning.daemon import Daemon
from .._planning.plan import Plan
from .._planning.snapshot import NeedMore
from .._runtimes.selection import chosen_runtimes
from . import masking

FAILED = ("refused", "restored", "failed")


def refused(
    change: str, status: str, findings: list[Finding], chosen: Sequence[Daemon] = ()
) -> Json:
    return {
        "changed": False,
        "status": status,
        "change": change,
        "runtime": ", ".join(daemon.kind for daemon in chosen) or None,
        "version": ", ".join(daemon.version or "unknown" for daemon in chosen) or None,
        "proof": "none",
        "files": [],
        "actions": [],
        "findings": [
            {**each.as_dict(), "severity": "note" if status == "skipped" else each.severity}
            for each in findings
        ],
    }


def planned(plan: Plan, work: Json, known_secrets: list[str]) -> Json:
    settings = plan.settings
    changed = bool(work["steps"] or work["activations"] or work["recovery"])
    if settings.check_mode and changed:
        status = "would_change"
    else:
        status = (
            "pending"
            if plan.is_pending
            else "changed"
            if changed
            else "skipped"
            if plan.is_skipped
            else "ok"
        )
    is_unproven = settings.check_mode and (changed or work["proofs"])
    return {
        **refused(plan.work.record["change"], "ok", plan.findings, plan.chosen),
        "changed": changed,
        "status": status,
        "proof": "none" if is_unproven else plan.work.weakest_proof,
        "files": [path for path, _old, _new in plan.files.changes()],
        "actions": _actions(work["steps"], work["activations"]),
        "undoable": bool(work["steps"])
        and settings.activate
        and not (settings.check_mode or plan.work.recovery),
        "registries": _registries(plan),
        "diff": masking.diffs(plan, known_secrets),
        **plan.returned,
    }


def _actions(steps: list[Json], activations: list[Json]) -> list[str]:
    commands = [
        step.get("label") or " ".join(step["run"]) for step in steps if step["type"] == "command"
    ]
    return commands + [
        each.get("label") or " ".join(each.get("argv") or (each["action"], each["name"]))
        for each in activations
    ]


def _registries(plan: Plan) -> dict[str, str]:
    found: dict[str, str] = {}
    for runtime in chosen_runtimes(plan):
        try:
            found |= runtime.describe_routes(
                plan.files,
                {*runtime.configured(plan.files), *plan.work.record["registries"]},
            )
        except (Refusal, NeedMore):
            continue  # a rollback may bring back a file that cannot be read
    return found


def lost(finding: Finding, may_have_changed: bool) -> Json:
    """An outcome for an apply that never answered."""
    failure = {"code": finding.code, "message": finding.message, "evidence": "", "fix": finding.fix}
    if may_have_changed and finding.code in (Code.NODE_UNREACHABLE, Code.MODULE_FAILED):
        failure["message"] = (
            "Contact with the node was lost during the change, so its outcome is not known."
        )
        failure["fix"] = (
            "Run again. The change finishes or undoes itself on the node, or the next run undoes it."
        )
    return {"status": "failed" if may_have_changed else "refused", "failure": failure}


def concluded(expected: Json, work: Json, outcome: Json) -> Json:
    checks = {check["id"]: check for check in work["preflight"] if "id" in check}
    findings = [
        each
        for found in outcome.get("found", ())
        if "id" in found
        for each in judge(checks[found["id"]], found["results"])
    ]
    findings += left_images(outcome)
    result = dict(expected)
    if outcome.get("remedied"):
        result["actions"] = expected["actions"] + _actions([], work["remedies"])
        result.update(changed=True, status="changed")
    if failure := outcome.get("failure"):
        status = outcome["status"]
        findings += (
            judge(checks[failure["route"]["id"]], failure["route"]["results"])
            if "route" in failure
            else [_finding(failure)]
        )
        findings += map(_restore_finding, outcome.get("restore_failures", ()))
        # Notes on what the change would have done are no longer true.
        still_true = (
            Code.INTERRUPTED,
            Code.STALE_DAEMON,
            Code.IGNORED_CONFIG,
            Code.UNQUOTED_NUMBER,
        )
        kept = [each for each in expected["findings"] if each["code"] in still_true]
        result = {key: expected[key] for key in ("change", "runtime", "version")} | {
            "findings": kept
        }
        result.update(status=status, changed=status == "failed", proof="none", files=[], actions=[])
    return {**result, "findings": result["findings"] + [each.as_dict() for each in findings]}


def recovered(result: Json, change: str) -> Json:
    done = Finding(
        Code.RECOVERED,
        "warning",
        "An earlier change was interrupted, and has been undone.",
        evidence=change,
    )
    others = [finding for finding in result["findings"] if finding["code"] != Code.INTERRUPTED]
    return {**result, "findings": [done.as_dict(), *others]}


def after_recovery(recovery: Json, requested: Json) -> Json:
    """One result for a node on which an interrupted change is undone, and then the request is carried out."""
    result = {**requested, "changed": True}
    for key in ("findings", "files", "actions", "diff"):
        later = requested.get(key, [])
        result[key] = [item for item in recovery[key] if item not in later] + later
    did_nothing = requested["status"] == "ok" or (
        requested["status"] == "skipped" and "registries" in requested
    )
    if did_nothing:
        result["status"] = recovery["status"]
    return result


def evidence_of(failure: Json) -> str:
    return "\n".join(filter(None, [failure["evidence"], *failure.get("log", ())]))


def _finding(failure: Json) -> Finding:
    return Finding(
        Code(failure["code"]),
        "error",
        failure["message"],
        failure.get("fix") or Code(failure["code"]).advice,
        evidence_of(failure),
    )


def _restore_finding(failure: Json) -> Finding:
    message = f"THE NODE COULD NOT BE PUT BACK AS IT WAS. {failure['message']}"
    fix = "Check this node by hand now. The old files are in /var/lib/nodemend, in open.json or failed-*.json."
    if failure["code"] == Code.DISRUPTION:
        fix = "Its files are back. Drain the node and run again, or run with `-e nodemend_allow_disruption=true`."
    return Finding(Code.RESTORE_FAILED, "error", message, fix, evidence_of(failure))


def fails_run(result: Json) -> bool:
    return result["status"] in (*FAILED, "unreachable") or bool(result.get("over_threshold"))


def failure_message(result: Json) -> str:
    errors = [read_finding(each) for each in result["findings"] if each["severity"] == "error"] or [
        read_finding(each) for each in result["findings"][-1:]
    ]
    ending = " Everything was put back as it was." if result["status"] == "restored" else ""
    return " ".join(map(str, errors)) + ending


def read_finding(worded: WordedFinding) -> Finding:
    return Finding(
        Code(worded["code"]),
        worded["severity"],
        worded["message"],
        worded["fix"],
        worded["evidence"],
    )
