from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.ca_trust import CaTrust
from ..plugin_utils._wanted import ca_trust
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.settings import CHANGE_OPTIONS


class ActionModule(ModuleAction):
    OPTIONS = (*ca_trust.OPTIONS, "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        return [CaTrust([ca_trust.read_trusted_ca(options)])]
