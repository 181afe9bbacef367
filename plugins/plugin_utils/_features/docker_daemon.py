"""The request for any key of Docker's daemon.json."""

from __future__ import annotations

import json
from typing import Any

from .._core.catalogue import Code
from .._core.findings import BadInput, NotApplicable, Refusal
from .._core.secrets import holds_secret
from .._formats import json_file
from .._guards.running_images import guard_images
from .._planning import services
from .._planning.plan import Plan
from .._planning.requests import Change
from .._runtimes.docker import daemon_json
from .._runtimes.docker.daemon_json import INSECURE, MIRRORS
from .._runtimes.docker.planner import Docker
from .._runtimes.selection import chosen_runtimes, select

# Lists of name=value, in which a name can have only one value.
_ASSIGNMENT_LISTS = ("exec-opts", "labels", "storage-opts")
# dockerd accepts these flag names as keys, and then ignores them.
_FLAG_NAMES = {"insecure-registry": INSECURE, "registry-mirror": MIRRORS}


class DockerDaemon(Change):
    def __init__(
        self,
        settings: dict[str, Any],
        absent: list[str],
        absent_items: dict[str, Any],
        replace_lists: bool = False,
    ) -> None:
        """None in `settings` removes a key, as `absent` does."""
        for key in _FLAG_NAMES.keys() & settings.keys():
            raise BadInput(f"Docker ignores the key {key}.", f"Did you mean {_FLAG_NAMES[key]}?")
        lists = {
            **absent_items,
            **{key: settings[key] for key in (INSECURE, MIRRORS) if settings.get(key) is not None},
        }
        for key, items in lists.items():
            if not isinstance(items, list):
                raise BadInput(f"The items for {key} must be a list.", "Start each with `- `.")
        self._settings = {**settings, **dict.fromkeys(absent)}
        self._absent_items = absent_items
        self._replace_lists = replace_lists

    def edit(self, plan: Plan) -> None:
        # Wanted state is not for a Docker that is merely installed.
        is_idle = self.optional and all(
            daemon.is_stopped for daemon in plan.snapshot.of_kind("docker")
        )
        dockers = [
            each for each in select(plan, None if is_idle else "docker") if isinstance(each, Docker)
        ]
        if not dockers:
            raise NotApplicable(
                Code.NO_RUNTIME, "This node does not use Docker.", "Leave it out of the play."
            )
        plan.given.append(self._settings)
        for docker in dockers:
            docker.requested |= {*self._settings, *self._absent_items}
            self._edit(docker)

    def verify(self, plan: Plan) -> None:
        for runtime in chosen_runtimes(plan):
            guard_images(runtime)

    def _edit(self, docker: Docker) -> None:
        files = docker.plan.files
        flags = services.next_flags(files, docker.daemon)
        from_flags = [
            key for key in sorted(docker.requested) if daemon_json.flag_values(flags, key)
        ]
        for key in from_flags:
            if key not in (INSECURE, MIRRORS) and self._settings.get(key) is not None:
                message = f"{docker.daemon.id} passes {key} as a flag, and Docker would not start with it in both."
                raise Refusal(
                    Code.DOCKER_CONFIG,
                    message,
                    f"Take the flag out first; `systemctl cat {docker.daemon.id}` shows it.",
                )
        in_flags = {
            key: docker.effective(files, key) for key in from_flags if key in (INSECURE, MIRRORS)
        }
        wanted = self._merged({**docker.settings(files), **in_flags}, self._settings)
        for key, items in self._absent_items.items():
            if isinstance(wanted.get(key), list):
                doomed = {_identity(key, item) for item in items}
                wanted[key] = [item for item in wanted[key] if _identity(key, item) not in doomed]
        lists = {key: wanted.pop(key, []) for key in in_flags}
        files.save(docker.config_path, json_file, wanted, secret=holds_secret(self._settings))
        for key, entries in lists.items():
            docker.set_list(key, entries)

    def _merged(self, current: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
        merged = dict(current)
        for key, value in wanted.items():
            old = merged.get(key)
            if value is None:
                merged.pop(key, None)
            elif isinstance(value, dict):
                inner = self._merged(old if isinstance(old, dict) else {}, value)
                if inner or key in merged or not value:
                    merged[key] = inner
            elif isinstance(value, list) and isinstance(old, list) and not self._replace_lists:
                merged[key] = _with_items(key, old, value)
            else:
                merged[key] = value
        return merged


def _with_items(key: str, old: list[Any], new: list[Any]) -> list[Any]:
    if key in _ASSIGNMENT_LISTS:
        by_name = {str(item).partition("=")[0]: item for item in new}
        old = [by_name.get(str(item).partition("=")[0], item) for item in old]
    present = {_identity(key, item) for item in old}
    return old + [item for item in new if _identity(key, item) not in present]


def _identity(key: str, item: Any) -> str:
    """The same for two spellings of one entry."""
    normalised = (
        daemon_json.normalised(key, [item])
        if key in (INSECURE, MIRRORS) and isinstance(item, str)
        else None
    )
    return json.dumps(normalised or item, sort_keys=True)
