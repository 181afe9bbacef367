"""What AWX demands of credential types and credentials, and what it makes of them in a job."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from .errors import Rejected, require
from .kinds import Json

_IDENTIFIER = r"[A-Za-z_]\w*"
_FIELD_KEYS = {
    "id": str,
    "label": str,
    "type": str,
    "help_text": str,
    "format": str,
    "choices": list,
    "multiline": bool,
    "secret": bool,
    "ask_at_runtime": bool,
    "default": object,
}
_ONLY_FOR_STRINGS = {"format", "choices", "multiline", "secret"}
_FIELD_TYPES = {"string": str, "boolean": bool}
_INJECTOR_KEYS = {
    "env": _IDENTIFIER,
    "file": rf"template(\.{_IDENTIFIER})?",
    "extra_vars": r"[A-Za-z_{}][\w{}]*",
}
_RESERVED_ENVIRONMENT = re.compile(
    r"ANSIBLE_.*|(PYTHON|SUPERVISOR_CONFIG_)?PATH|VIRTUAL_ENV|AWX_HOST|CACHE|MAX_EVENT_RES"
    r"|(JOB|AD_HOC_COMMAND|INVENTORY|INVENTORY_SOURCE|INVENTORY_UPDATE)_ID|INVENTORY_HOSTVARS"
    r"|REST_API_(URL|TOKEN)|CALLBACK_(QUEUE|CONNECTION)|JOB_CALLBACK_DEBUG|PROJECT_REVISION"
)
_KINDS_FOR_JOBS = ("ssh", "vault", "cloud", "net", "kubernetes")


def check_type(credential_type: Json) -> None:
    require(credential_type["kind"] in ("cloud", "net"), "A custom type is cloud or net.")
    inputs = credential_type["inputs"]
    require(inputs.keys() <= {"fields", "required"}, "The inputs have an unknown key.")
    for field in inputs.get("fields", ()):
        _check_field(field)
    ids = [field["id"] for field in inputs.get("fields", ())]
    require(len(set(ids)) == len(ids), "Two fields have one id.")

    injectors = credential_type["injectors"]
    for place, injector in injectors.items():
        require(place in _INJECTOR_KEYS, f"{place} is not a kind of injector.")
        _check_injector(place, injector)
    for name in injectors.get("env", ()):
        require(not _RESERVED_ENVIRONMENT.fullmatch(name), f"{name} is reserved.")
    examples: Json = dict.fromkeys(ids, "example")
    if "file" in injectors:
        files = {name.partition(".")[2]: "example" for name in injectors["file"]}
        require("" not in files or len(files) == 1, "Each of several files needs a name.")
        examples["tower"] = {"filename": files.get("", files)}
    try:
        _rendered(injectors, examples, jinja2.StrictUndefined)
    except jinja2.TemplateError as error:
        raise Rejected(f"An injector cannot be filled in: {error}") from None


def _check_field(field: Json) -> None:
    """Like AWX, this also writes the default type into the field."""
    for key, value in field.items():
        require(key in _FIELD_KEYS, f"A field cannot have {key}.")
        require(isinstance(value, _FIELD_KEYS[key]), f"A field's {key} has the wrong type.")
    require({"id", "label"} <= field.keys(), "A field needs an id and a label.")
    is_name = re.fullmatch(_IDENTIFIER, field["id"], re.ASCII)
    require(is_name and field["id"] != "tower", f"{field['id']} cannot be a field's id.")
    require(not field.get("ask_at_runtime"), "A custom type cannot ask at launch.")
    require(field.get("format", "url") in ("url", "ssh_private_key"), "The format is unknown.")

    kind = field.setdefault("type", "string")
    require(kind in _FIELD_TYPES, f"{kind} is not a type of field.")
    require(kind == "string" or not _ONLY_FOR_STRINGS & field.keys(), "That is only for strings.")
    if "default" in field:
        require(type(field["default"]) is _FIELD_TYPES[kind], "The default has the wrong type.")


def _check_injector(place: str, injector: Json) -> None:
    for key, value in injector.items():
        require(re.fullmatch(_INJECTOR_KEYS[place], key, re.ASCII), f"{key} cannot be in {place}.")
        if place == "extra_vars" and isinstance(value, dict):
            _check_injector(place, value)
        elif place != "extra_vars" or not isinstance(value, list):
            require(isinstance(value, str), f"{key} must be text.")
            require(place != "env" or value.isascii(), f"{key} must be ASCII.")


def check_inputs(inputs: Json, credential_type: Json) -> None:
    """AWX does not look for the required inputs here. Only its form does."""
    fields = {field["id"]: field for field in credential_type["inputs"].get("fields", ())}
    for key, value in inputs.items():
        require(key in fields, f"The type has no input {key}.")
        require(isinstance(value, _FIELD_TYPES[fields[key]["type"]]), f"{key} has the wrong type.")
        require(value in fields[key].get("choices", [value]), f"{key} is not among the choices.")
        require(value != "$encrypted$", f"{key} is a reserved word.")


def shown_inputs(inputs: Json, credential_type: Json) -> Json:
    fields = credential_type["inputs"].get("fields", ())
    secrets = {field["id"] for field in fields if field.get("secret")}
    return {key: "$encrypted$" if key in secrets else value for key, value in inputs.items()}


def slot(credential: Json) -> tuple[int, str]:
    """A job has one credential of each type, but of vault credentials one for each vault id."""
    return credential["credential_type"], credential["inputs"].get("vault_id", "")


def check_together(credentials: Sequence[Json], objects: Mapping[int, Json]) -> None:
    for credential in credentials:
        kind = objects[credential["credential_type"]]["kind"]
        require(kind in _KINDS_FOR_JOBS, f"A job cannot have a credential of the kind {kind}.")
    slots = {slot(credential) for credential in credentials}
    require(len(slots) == len(credentials), "Two credentials are of one type.")


def injected(place: str, credential: Json, credential_type: Json) -> Json:
    """Return the `env` or the `extra_vars` that a credential gives its job."""
    injector = credential_type["injectors"].get(place, {})
    return dict(_rendered(injector, credential["inputs"], jinja2.Undefined))


def _rendered(value: Any, inputs: Json, undefined: type[jinja2.Undefined]) -> Any:
    if isinstance(value, dict):
        pairs = [_rendered(list(pair), inputs, undefined) for pair in value.items()]
        return dict(pairs)
    if isinstance(value, list):
        return [_rendered(item, inputs, undefined) for item in value]
    return ImmutableSandboxedEnvironment(undefined=undefined).from_string(value).render(inputs)
