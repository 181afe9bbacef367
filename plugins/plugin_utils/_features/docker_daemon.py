"""The request for any key of Docker's daemon.json."""

from __future__ import annotations

import json

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import BadInput, NotApplicable, Refusal
from .._core.secrets import holds_secret
from .._core.wording import some_of
from .._formats import json_file
from .._guards.running_images import guard_images
from .._planning.plan import Plan
from .._planning.requests import Change
from .._runtimes.docker import daemon_json, report
from .._runtimes.docker.daemon_json import REGISTRY_LISTS
from .._runtimes.docker.planner import Docker
from .._runtimes.selection import chosen_runtimes, select

# Lists of name=value, in which a name can have only one value.
_ASSIGNMENT_LISTS = ("exec-opts", "labels", "storage-opts")
_FOR_NEW_CONTAINERS = {
    "log-driver",
    "log-opts",
    "default-runtime",
    "default-shm-size",
    "default-ipc-mode",
    "default-cgroupns-mode",
}


class DockerDaemon(Change):
    def __init__(
        self, settings: Json, absent: list[str], absent_items: Json, replace_lists: bool = False
    ) -> None:
        """None in `settings` removes a key, as `absent` does."""
        _require_no_flag_names(settings)
        _require_lists(settings, absent_items)
        self._settings = {**settings, **dict.fromkeys(absent)}
        self._absent_items = absent_items
        self._replace_lists = replace_lists

    def edit(self, plan: Plan) -> None:
        dockers = self._select_dockers(plan)
        if not dockers:
            message = "This node does not use Docker."
            raise NotApplicable(Code.NO_RUNTIME, message, "Leave it out of the play.")
        plan.given.append(self._settings)
        for docker in dockers:
            docker.requested_keys.update(self._settings, self._absent_items)
            self._edit(docker)

    def verify(self, plan: Plan) -> None:
        for runtime in chosen_runtimes(plan):
            guard_images(runtime)
            if isinstance(runtime, Docker) and runtime.requested_keys:
                _say_what_is_not_in_force(runtime)

    def _select_dockers(self, plan: Plan) -> list[Docker]:
        is_stopped = all(daemon.is_stopped for daemon in plan.snapshot.of_kind("docker"))
        # Wanted state is not for a Docker that is merely installed.
        wanted = None if self.optional and is_stopped else "docker"
        return [runtime for runtime in select(plan, wanted) if isinstance(runtime, Docker)]

    def _edit(self, docker: Docker) -> None:
        files = docker.plan.files
        current = docker.read(files)
        # A list that the unit passes as flags is merged with the rest, and then put back there.
        lists_in_flags = {key: current.entries(key) for key in self._lists_in_flags(docker)}
        wanted = self._merged(current.stated | lists_in_flags, self._settings)
        for key, items in self._absent_items.items():
            if isinstance(wanted.get(key), list):
                wanted[key] = _without_items(key, wanted[key], items)

        for key in lists_in_flags:
            lists_in_flags[key] = wanted.pop(key, [])
        files.save(current.path, json_file, wanted, secret=holds_secret(self._settings))
        for key, entries in lists_in_flags.items():
            current.set_entries(key, entries)

    def _lists_in_flags(self, docker: Docker) -> list[str]:
        """Return the requested registry lists that are flags. Refuse to set any other such key."""
        unit = docker.daemon.id
        flags = docker.read(docker.plan.files).flags
        keys = []
        for key in sorted(docker.requested_keys):
            if not daemon_json.flag_values(flags, key):
                continue
            if key in REGISTRY_LISTS:
                keys.append(key)
            elif self._settings.get(key) is None:
                message = f"{unit} passes {key} as a flag, which stays in force."
                fix = f"To take that out too, see `systemctl cat {unit}`."
                docker.plan.warn(Code.IGNORED_CONFIG, message, fix)
            elif daemon_json.is_taken_by_flag(flags, key, self._settings[key]):
                message = (
                    f"{unit} passes {key} as a flag, and Docker would not start with it in both."
                )
                fix = f"Take the flag out first; `systemctl cat {unit}` shows it."
                raise Refusal(Code.DOCKER_CONFIG, message, fix)
        return keys

    def _merged(self, current: Json, wanted: Json) -> Json:
        merged = dict(current)
        for key, value in wanted.items():
            old = merged.get(key)
            if value is None:
                merged.pop(key, None)
            elif isinstance(value, dict):
                table = self._merged(old if isinstance(old, dict) else {}, value)
                # Removing keys from a table that is not there adds no empty one.
                only_removes = bool(value) and not table
                if key in merged or not only_removes:
                    merged[key] = table
            elif isinstance(value, list) and isinstance(old, list) and not self._replace_lists:
                merged[key] = _with_items(key, old, value)
            else:
                merged[key] = value
        return merged


def _say_what_is_not_in_force(docker: Docker) -> None:
    plan = docker.plan
    old = docker.read(plan.before).stated
    new = docker.read(plan.files).stated
    changed_keys = {key for key in docker.requested_keys if old.get(key) != new.get(key)}

    unconfirmed = report.unconfirmed(new, changed_keys)
    if unconfirmed and docker.is_usable:
        message = "Docker does not report these settings, so only its start with them is checked."
        plan.note(Code.NOT_PROVEN, message, evidence=some_of(unconfirmed))

    for_new_containers = sorted(changed_keys & _FOR_NEW_CONTAINERS)
    if for_new_containers and docker.daemon.containers:
        message = "Containers that exist keep the settings that they were created with."
        fix = "Create them again to give them the new ones."
        plan.note(Code.RESTART_NEEDED, message, fix, ", ".join(for_new_containers))


def _require_no_flag_names(settings: Json) -> None:
    """Refuse the names of flags that dockerd accepts as keys, and then ignores."""
    for key in REGISTRY_LISTS:
        flag = daemon_json.flag_name(key)
        if flag in settings:
            raise BadInput(f"Docker ignores the key {flag}.", f"Did you mean {key}?")


def _require_lists(settings: Json, absent_items: Json) -> None:
    lists = dict(absent_items)
    for key in REGISTRY_LISTS:
        if settings.get(key) is not None:
            lists[key] = settings[key]
    for key, items in lists.items():
        if not isinstance(items, list):
            raise BadInput(f"The items for {key} must be a list.", "Start each with `- `.")


def _with_items(key: str, items: list[object], new_items: list[object]) -> list[object]:
    if key in _ASSIGNMENT_LISTS:
        new_by_name = {_assigned_name(item): item for item in new_items}
        items = [new_by_name.get(_assigned_name(item), item) for item in items]
    return items + _without_items(key, new_items, items)


def _without_items(key: str, items: list[object], unwanted: list[object]) -> list[object]:
    identities = {_identity(key, item) for item in unwanted}
    return [item for item in items if _identity(key, item) not in identities]


def _assigned_name(item: object) -> str:
    name, _equals, _value = str(item).partition("=")
    return name


def _identity(key: str, item: object) -> str:
    """Return a text that is the same for two spellings of one item."""
    if key in REGISTRY_LISTS and isinstance(item, str):
        item = daemon_json.as_reported(key, [item]) or item
    return json.dumps(item, sort_keys=True)
