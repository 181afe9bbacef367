"""The words by which results and the journal list commands and activations."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._protocol.journal import Activation, CommandStep
from ...module_utils._protocol.transaction import Step


def describe_commands(steps: Sequence[Step]) -> list[str]:
    return [_describe_command(step) for step in steps if step["type"] == "command"]


def describe_activations(activations: Sequence[Activation]) -> list[str]:
    return [_describe_activation(activation) for activation in activations]


def _describe_command(step: CommandStep) -> str:
    if "label" in step and step["label"] is not None:
        return step["label"]
    return " ".join(step["run"])


def _describe_activation(activation: Activation) -> str:
    if activation["action"] != "command":
        return f"{activation['action']} {activation['name']}"
    if "label" in activation:
        return activation["label"]
    return " ".join(activation["argv"])
