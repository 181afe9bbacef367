"""Trying targets from running pods. One pod that gets an answer is enough."""

import socket
from typing import TYPE_CHECKING, Callable, Dict, List, NamedTuple, Optional, Sequence, cast

from .._commands import in_parallel
from . import answers
from .answers import Intercepted, address_family
from .pods import SAMPLE, CannotEnter, Pod, run_in

if TYPE_CHECKING:
    from .._protocol.network import Attempt, Target

_MOST_PODS = 16
_WORTH_MORE_PODS = ("node", "service", "dns")


class Outcome(NamedTuple):
    attempts: List[Optional["Attempt"]]  # for each target; None if no pod could try it
    witnesses: List[Pod]  # the pods that were tried from, without those that have a proxy


def try_from_pods(pods: Sequence[Pod], targets: Sequence["Target"]) -> Outcome:
    """Try from a few pods, and then from more, since a policy or a proxy may hold any of them."""
    usable = [pod for pod in pods if not pod.has_sidecar]
    errors: Dict[int, List[str]] = {index: [] for index in range(len(targets))}
    witnesses: List[Pod] = []
    wanted = dict(enumerate(targets))
    for batch in (usable[:SAMPLE], usable[SAMPLE:_MOST_PODS]):
        for pod, results in zip(batch, _try_batch(batch, wanted, pods)):
            if results is not None:
                witnesses.append(pod)
                for index, error in results.items():
                    errors[index].append(error)
        wanted = {
            index: target
            for index, target in wanted.items()
            if not errors[index] or (all(errors[index]) and target["kind"] in _WORTH_MORE_PODS)
        }
        if not wanted:
            break
    attempts = [_attempt(target, errors[index]) for index, target in enumerate(targets)]
    return Outcome(attempts, witnesses)


def _attempt(target: "Target", errors: List[str]) -> Optional["Attempt"]:
    if not errors:
        return None
    return cast("Attempt", {**target, "error": errors[0] if all(errors) else ""})


def _try_batch(
    batch: Sequence[Pod], targets: Dict[int, "Target"], pods: Sequence[Pod]
) -> List[Optional[Dict[int, str]]]:
    """Return each pod's errors by target, or None for a pod that shows nothing about others."""

    def try_all(pod: Pod) -> Optional[Dict[int, str]]:
        try:
            errors = in_parallel(lambda target: _try(pod, target, pods), list(targets.values()))
        except (Intercepted, CannotEnter):
            return None
        return {index: error for index, error in zip(targets, errors) if error is not None}

    return in_parallel(try_all, batch)


def _try(pod: Pod, target: "Target", pods: Sequence[Pod]) -> Optional[str]:
    """Return the error, which is empty after an answer, or None if this pod cannot tell."""
    address = target["address"]
    families = [address_family(own) for own in pod.addresses]
    if address in pod.addresses or address_family(address) not in families:
        return None
    if target["kind"] == "pod":
        return _try_other_pod(pod, address, pods)
    if target["kind"] in ("node", "service"):
        return error_of(lambda: _greet_api_server(pod, target))
    if target["kind"] == "far_pod":
        return error_of(lambda: run_in(pod.namespace, lambda: answers.ping(address)))

    error = error_of(lambda: run_in(pod.namespace, lambda: answers.look_up(target)))
    # A service may send a DNS server's query back to itself, which not every network allows.
    if error and set(pod.addresses) & set(target.get("servers", [])):
        return None
    return error


def _greet_api_server(pod: Pod, target: "Target") -> None:
    def greet() -> bool:
        return answers.greet(target["address"], target["port"])

    if run_in(pod.namespace, greet):
        return
    try:
        node_gets_tls = greet()
    except (OSError, Intercepted):
        return
    if node_gets_tls:
        raise OSError("something other than the API server answered")


def _try_other_pod(pod: Pod, address: str, pods: Sequence[Pod]) -> Optional[str]:
    # It takes a listener, since a firewall's rejection can look just like a closed port.
    owners = [other for other in pods if address in other.addresses]
    try:
        with run_in(
            owners[0].namespace, lambda: socket.socket(address_family(address))
        ) as listener:
            listener.bind((address, 0))
            listener.listen(1)
            return error_of(lambda: run_in(pod.namespace, lambda: answers.reach(listener)))
    except (OSError, CannotEnter):
        return None


def error_of(action: Callable[[], object]) -> str:
    try:
        action()
    except OSError as error:
        return error.strerror or str(error)
    return ""
