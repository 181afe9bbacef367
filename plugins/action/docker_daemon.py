from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.docker_daemon import DockerDaemon
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.settings import CHANGE_OPTIONS


class ActionModule(ModuleAction):
    OPTIONS = ("settings", "absent", "absent_items", "lists", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        options.require_any("settings", "absent", "absent_items")
        settings, absent_items = options.mapping("settings"), options.mapping("absent_items")
        replace_lists = options.choice("lists", ("merge", "replace")) == "replace"
        return [DockerDaemon(settings, options.words("absent"), absent_items, replace_lists)]
