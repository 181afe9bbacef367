"""What a restart or a reload can do that nobody asked for."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.disruptions import Disruption
from ..._core.wording import some_of
from ..restart_wishes import Action

_DOING = {"restart": "restarting", "reload": "reloading"}


class NeedsDrain(Disruption):
    """It would do no harm on a node without pods."""

    def way_out(self) -> str:
        return (
            "Drain the node first, as a playbook does with a cluster and `-e nodemend_drain=true`."
        )


@dataclass(frozen=True)
class StopsContainers(NeedsDrain):
    unit: str
    count: int
    by_way_of: str | None = None  # the unit that is restarted with it, and has the containers

    def describe(self) -> str:
        spread = f" restarts {self.by_way_of}, and" if self.by_way_of else ""
        containers = "container" if self.count == 1 else "containers"
        return f"restarting {self.unit}{spread} stops {self.count} running {containers}"


@dataclass(frozen=True)
class LosesContainers(NeedsDrain):
    unit: str
    setting: str

    def describe(self) -> str:
        return f"with another {self.setting}, {self.unit} loses its running containers"


@dataclass(frozen=True)
class BreaksRuntime(NeedsDrain):
    unit: str

    def describe(self) -> str:
        return (
            f"{self.unit} has running containers, "
            "and did not work with the files that it would get back"
        )


@dataclass(frozen=True)
class DoesNotAnswer(Disruption):
    unit: str

    def describe(self) -> str:
        return (
            f"{self.unit} runs but does not answer, "
            "so what a restart would stop or take up is not known"
        )

    def way_out(self) -> str:
        return "If it is only busy, run again later or with a longer `nodemend_timeout`."


@dataclass(frozen=True)
class NewProgram(Disruption):
    unit: str
    running: str | None
    installed: str | None

    def describe(self) -> str:
        if self.running and self.installed and self.running != self.installed:
            return f"restarting {self.unit} moves it from {self.running} to {self.installed}"
        return f"restarting {self.unit} moves it to a program that was installed since it started"


@dataclass(frozen=True)
class UnreadSettings(Disruption):
    """The daemon's own report shows that it runs with other values than its files have."""

    unit: str
    settings: tuple[str, ...]
    registries: frozenset[str] = frozenset()  # those that the settings are about
    action: Action = "restart"

    def describe(self) -> str:
        listed = some_of(self.settings)
        return f"{_DOING[self.action]} {self.unit} takes up an earlier edit of {listed}"

    def way_out(self) -> str:
        return "Review that edit, and undo it if it is not wanted."


@dataclass(frozen=True)
class UnreadFiles(Disruption):
    """These were changed after the daemon read them, and it cannot show them to be in force."""

    unit: str
    paths: tuple[str, ...]
    action: Action

    def describe(self) -> str:
        listed = some_of(self.paths)
        return (
            f"{_DOING[self.action]} {self.unit} "
            f"takes up whatever was changed in {listed} after it started"
        )

    def way_out(self) -> str:
        return f"Review what was changed, and {self.action} {self.unit} yourself."
