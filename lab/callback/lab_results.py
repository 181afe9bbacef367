"""An Ansible callback that writes every task's result as a line of JSON, for tests to read."""

from __future__ import annotations

import json
import os
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "lab_results"

    def _record(self, result: Any, **outcome: bool) -> None:
        if hasattr(result, "host"):  # ansible-core 2.19 made these attributes public
            host = result.host
            values = result.result
        else:
            host = result._host
            values = result._result
        values = {"changed": False, "failed": False, **values, **outcome}
        with open(os.environ["NODEMEND_LAB_RESULTS"], "a", encoding="utf-8") as file:
            print(json.dumps([host.get_name(), values], default=str), file=file)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._record(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._record(result, failed=True)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._record(result, skipped=True)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._record(result, failed=True, unreachable=True)
