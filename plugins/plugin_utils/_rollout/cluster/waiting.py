"""The pause between two looks at the cluster."""

from __future__ import annotations

import time

from ..processes import exit_if_run_has_ended


def pause() -> None:
    exit_if_run_has_ended()
    time.sleep(0.5)
