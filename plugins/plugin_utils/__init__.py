"""The controller's code. Every plugin's first import passes here, before any that could fail."""

from __future__ import annotations

from ansible.errors import AnsibleError

from ._core.controller import reason_not_to_load

if _reason := reason_not_to_load():
    raise AnsibleError(_reason)
