from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._features.ca_trust.change import CaTrust
from ..plugin_utils._features.ca_trust.options import OPTIONS, read_trusted_ca
from ..plugin_utils._flow.options import CHANGE_OPTIONS
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._rollout.action import ModuleAction


class ActionModule(ModuleAction):
    OPTIONS = (*OPTIONS, "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        return [CaTrust([read_trusted_ca(options)])]
