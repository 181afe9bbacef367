"""An action that takes its input from a host's variables, and not from a task's options."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ansible.errors import AnsibleError

from .._core.bound_logins import BoundLogins
from .._core.fields import Fields
from .._core.findings import BadInput, Refusal
from .._core.json_text import too_deep
from .._core.tables import is_too_deep
from .action import ControllerAction
from .values import plain, vaulted_values


class VariablesAction(ControllerAction):
    """The variables go by their names without `PREFIX`."""

    PREFIX: ClassVar[str]

    def read_values(self, names: Sequence[str]) -> tuple[dict[str, object], list[str]]:
        """Return the values of the variables that are set, and the parts that were vaulted."""
        values = {}
        vaulted = []
        for name in names:
            if self.PREFIX + name not in self.variables:
                continue
            try:
                # Ansible's templating would run out of stack, and say so as for any other fault.
                if is_too_deep(self.variables[self.PREFIX + name]):
                    raise too_deep(self.PREFIX + name)
                expanded = self.expand_templates(self.variables[self.PREFIX + name])
                values[name] = plain(expanded)
                vaulted += vaulted_values(expanded)
            except AnsibleError:
                # Ansible's own message quotes the value.
                message = f"Ansible could not work out the value of {self.PREFIX}{name}."
                fix = (
                    "Define the variables that it uses, give the vault password, "
                    "or mark literal braces !unsafe."
                )
                raise BadInput(message, fix) from None
        return values, vaulted

    def as_fields(self, values: Mapping[str, object], logins: BoundLogins | None = None) -> Fields:
        return Fields(values, values.keys(), self.read_file, self.PREFIX, logins, self.read_archive)

    def words_if_readable(self, name: str) -> list[str]:
        try:
            values, _vaulted = self.read_values([name])
            return self.as_fields(values).words(name)
        except Refusal:
            return []

    def text_if_readable(self, name: str) -> str | None:
        try:
            values, _vaulted = self.read_values([name])
        except Refusal:
            return None  # planning refuses this host, and the report must still say so
        value = values.get(name)
        return str(value) if value else None
