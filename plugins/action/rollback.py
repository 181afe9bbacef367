from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.rollback import Rollback
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.settings import read_change


class ActionModule(ModuleAction):
    OPTIONS = ("change", "allow_disruption", "timeout")

    def requests(self, options: Fields) -> list[Request]:
        return [Rollback(read_change(options))]
