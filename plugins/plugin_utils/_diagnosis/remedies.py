"""The remedies that diagnosis proposes for any runtime."""

from __future__ import annotations

from contextlib import suppress

from .._core.findings import Refusal
from .._core.fixes import Need, RunPlaybook
from .._core.names import Image
from .._core.registry import Access, Login, Registry
from .._core.secrets import holds_secret
from .._features.pause_image.change import PauseImage
from .._features.pause_image.name import PauseName
from .._features.registries.change import Registries
from .._flow.restart_effects import stopped_containers
from .._guards.runtime_proofs import why_reach_shows_nothing
from .._planning.daemon import Daemon
from .._planning.plan import Plan
from .._planning.requests import Change
from .._runtimes.interface.runtime import Runtime
from .._runtimes.selection import runtime_for
from .audits import audit_of
from .rehearsal import Remedy, consent_to, if_it_works, rehearse, rehearsed

# Stands for the login that the operator will add to a command.
_SOME_LOGIN = Login("user", "password")


def set_transport(
    runtime: Runtime,
    registry: str,
    transport: str,
    proof_image: Image | None = None,
    needs: tuple[Need, ...] = (),
) -> Remedy:
    variables = {"registry": registry}
    if proof_image:
        variables["image"] = str(proof_image)
    variables["transport"] = transport
    change = Registries([Registry(registry, Access(transport))])
    run = RunPlaybook("fix_insecure_registry", variables, needs=needs)
    return rehearsed(runtime.plan, run, [change])


def trust_on_host(runtime: Runtime, host: str, fingerprint: str | None) -> Remedy:
    """Return how to trust a CA for the whole host, and restart the runtime so that it reads it."""
    disruptions = tuple(stopped_containers(runtime))
    variables: dict[str, object] = {"ca_service": runtime.daemon.id}
    if fingerprint:
        variables |= {"ca_endpoints": f"https://{host}", "ca_fingerprint": fingerprint}
    variables |= consent_to(runtime.plan, disruptions)
    needs: tuple[Need, ...] = () if fingerprint else ("ca",)
    return Remedy(RunPlaybook("fix_ca_trust", variables, needs=needs), disruptions)


def add_login(runtime: Runtime, image: Image) -> Remedy:
    run = RunPlaybook("fix_insecure_registry", {"image": str(image)}, needs=("login",))
    change = Registries([Registry(image.registry, Access(login=_SOME_LOGIN))])
    return rehearsed(runtime.plan, run, [change])


def set_pause_image(
    runtime: Runtime, image: Image, transport: str | None = None, needs: tuple[Need, ...] = ()
) -> Remedy:
    variables = {"pause_image": str(image)}
    if transport:
        variables["transport"] = transport
    access = Access(transport, login=_SOME_LOGIN if "login" in needs else None)
    change = PauseImage(PauseName.parse(str(image)), access)
    return rehearsed(runtime.plan, RunPlaybook("fix_pause_image", variables, needs=needs), [change])


class _SeenToBeStale(Change):
    """Stands for the failed pull after which the playbook refreshes a daemon with right files."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    def edit(self, plan: Plan) -> None:
        runtime_for(plan, self._daemon).is_stale = True


def refresh(runtime: Runtime, registry: str, proof_image: Image | None) -> Remedy:
    """Return how to make a stale daemon read its files.

    The playbook does so only if it sees the staleness for itself: in the daemon's reach, in what
    the daemon reports, or in a failed pull.
    """
    plan = runtime.plan
    by_registry = RunPlaybook("fix_insecure_registry", {"registry": registry})
    change = Registries([Registry(registry, Access())])
    seen_to_be_stale = _SeenToBeStale(runtime.daemon)

    if not why_reach_shows_nothing(runtime, registry, runtime.route(plan.before, registry)):
        return rehearsed(plan, by_registry, [change, seen_to_be_stale])
    with suppress(Refusal):
        if rehearse(plan, [change]).work.activations:
            return rehearsed(plan, by_registry, [change])
    if proof_image and runtime.files_newer_than_daemon("touched"):
        by_image = RunPlaybook("fix_insecure_registry", {"image": str(proof_image)})
        return rehearsed(plan, by_image, [change, seen_to_be_stale])
    return take_up_edits(runtime)


def take_up_edits(runtime: Runtime) -> Remedy:
    """Return how to make a daemon read the edits that it is seen not to have read.

    A run that asks for what the files have already edits nothing, and refreshes the daemon.
    """
    if not runtime.daemon.is_ready:
        return restart_by_hand(runtime)
    variables = audit_of(runtime).restated_edits()
    if not variables or holds_secret(variables):
        return restart_by_hand(runtime)
    return if_it_works(runtime.plan, RunPlaybook("apply", variables)) or restart_by_hand(runtime)


def restart_by_hand(runtime: Runtime) -> Remedy:
    disruptions = tuple(stopped_containers(runtime))
    if not runtime.daemon.unit:
        return Remedy(f"Restart {runtime.name} on the node.", disruptions)
    fix = f"On the node, run `systemctl daemon-reload; systemctl restart {runtime.daemon.id}`."
    return Remedy(fix, disruptions)
