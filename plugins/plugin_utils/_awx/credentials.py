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
_VARIABLE = "awx_nodemend_login_"
_INPUTS = ("registry", "username", "password")


def bound_logins(variables: Mapping[str, object]) -> BoundLogins:
    logins: dict[str, Login] = {}
    for variable in variables:
        if not variable.startswith(_VARIABLE):
            continue
        try:
            registry, login = _read(variables[variable])
        except BadInput as refusal:
            number = variable.removeprefix(_VARIABLE)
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
