from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._features.docker_daemon import DockerDaemon
from ..plugin_utils._flow.options import CHANGE_OPTIONS
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._rollout.action import ModuleAction


class ActionModule(ModuleAction):
    OPTIONS = ("settings", "absent", "absent_items", "lists", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        options.require_any("settings", "absent", "absent_items")
        settings = options.settings("settings")
        absent_items = options.settings("absent_items")
        replace_lists = options.choice("lists", ("merge", "replace")) == "replace"
        return [DockerDaemon(settings, options.words("absent"), absent_items, replace_lists)]
