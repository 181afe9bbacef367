"""The base of every action plugin: it turns options into requests, and runs the flow."""

from __future__ import annotations

import json
import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._files import MAX_FILE_SIZE, Json
from .._findings import BadInput, Refusal
from .._plan import Request
from .._secrets import given_secrets
from .._wanted.fields import Fields
from .._wanted.settings import read_settings
from . import flow, results
from .channel import Channel
from .ledger import generated_change


def plain(value: Any) -> Any:
    """Built-in types only, with vaulted values decrypted and Ansible's tags and wrappers left behind."""
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return json.loads(json.dumps(value, default=str))


class ControllerAction(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True

    def read_file(self, name: str, task_vars: dict[str, Any]) -> bytes | None:
        """A file on the controller, vaulted or not: where `copy` would look, then from here, then by the inventory."""
        name = os.path.expanduser(name)
        places = [*self._task.get_search_path(), os.getcwd(), task_vars.get("inventory_dir")]
        candidates = (Path(place, folder, name) for place in places if place for folder in ("files", ""))
        path = next((candidate for candidate in candidates if os.path.isfile(candidate)), None)
        if path is None:
            return None
        try:
            if path.stat().st_size > MAX_FILE_SIZE:
                raise BadInput(f"{path} is larger than the 1 MiB limit.", "Name the certificate file itself.")
            decrypted = self._loader.get_real_file(str(path))
            content = Path(decrypted).read_bytes()
            self._loader.cleanup_tmp_file(decrypted)
        except (AnsibleError, OSError):
            raise BadInput(f"{path} cannot be read.", "Check its permissions, and the vault password.") from None
        return content

    def for_ansible(self, result: Json, channel: Channel) -> Json:
        shown = {
            key: value for key, value in result.items() if key != "undoable" and (key != "diff" or self._task.diff)
        }
        return {**shown, "ansible_facts": channel.facts} if channel.facts else shown


class ModuleAction(ControllerAction):
    """A public module is its documentation, its `OPTIONS` and its `requests`."""

    OPTIONS: ClassVar[Sequence[str]]

    @abstractmethod
    def requests(self, options: Fields) -> list[Request]: ...

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Json:
        variables = task_vars or {}
        super().run(tmp, variables)
        channel = Channel(self, variables)
        arguments = plain(self._task.args)
        try:
            options = Fields(arguments, self.OPTIONS, lambda name: self.read_file(name, variables))
            settings = read_settings(options, generated_change(), self._task.check_mode)
            requests = self.requests(options)
        except Refusal as refusal:
            result = results.refused(generated_change(), "refused", [refusal.finding])
        else:
            prepare = partial(flow.prepare, channel, settings, requests, list(given_secrets(arguments)))
            result = flow.carry_out(channel, prepare(), prepare)
        return self.for_ansible(result | _verdict(result), channel)


def _verdict(result: Json) -> Json:
    if result["status"] == "unreachable":
        return {"unreachable": True, "msg": results.failure_message(result)}
    if result["status"] in results.FAILED or (result["status"] == "skipped" and "registries" not in result):
        status = "refused" if result["status"] == "skipped" else result["status"]
        return {"failed": True, "status": status, "msg": results.failure_message(result)}
    return {}
