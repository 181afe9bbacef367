"""The registry logins of a job's credentials. awx/vars/credential_types.yml has their form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from .._core import names
from .._core.bound_logins import BoundLogins
from .._core.fields import Fields
from .._core.findings import BadInput
from .._core.registry import Login
from .._features.registries.options import read_login

# Each credential type sets a variable of its own, which ends in the type's number.
VARIABLE_PREFIX = "awx_nodemend_login_"
_INPUTS = ("registry", "username", "password")


def bound_logins(credentials: Mapping[str, object]) -> BoundLogins:
    """`credentials` holds the variables that start with VARIABLE_PREFIX."""
    logins: dict[str, Login] = {}
    for variable, inputs in credentials.items():
        try:
            registry, login = _read(inputs)
        except BadInput as refusal:
            number = variable.removeprefix(VARIABLE_PREFIX)
            raise BadInput(
                f"The credential for registry login {number} is wrong. {refusal.finding.message}",
                "Correct it. It takes one host[:port], a user name and a password.",
            ) from None
        if registry in logins:
            raise BadInput(f"Two of the job's credentials are for {registry}.", "Keep one.")
        logins[registry] = login
    return BoundLogins(logins)


def _read(inputs: object) -> tuple[str, Login]:
    fields = Fields(inputs, _INPUTS, lambda _name: None, "Its ")
    registry = names.registry_name(fields.required("registry"))
    if registry == names.EVERY_OTHER:
        raise BadInput('A login cannot be for "*".', "")
    login = read_login(fields)
    if login is None or not login.username:
        raise BadInput("Its login is not whole.", "")
    return registry, replace(login, is_bound=True)
