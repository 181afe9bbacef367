"""The keys that k3s and RKE2 read in registries.yaml."""

from __future__ import annotations

from ....module_utils._files import Json
from ..._core.catalogue import Code
from ..._core.findings import Refusal

# Each section has an entry for each registry. These are the parts of an entry, with their types.
SECTIONS: dict[str, dict[str, type]] = {
    "mirrors": {"endpoint": list, "rewrite": dict},
    "configs": {"auth": dict, "tls": dict},
    "auths": {},
}
LOGIN_FIELDS = ("username", "password", "auth", "identity_token")
_FIELDS_BY_PART = {
    "auth": LOGIN_FIELDS,
    "tls": ("ca_file", "cert_file", "key_file", "insecure_skip_verify"),
}


def require_shape(path: str, data: Json) -> None:
    """Refuse a file in which a section, an entry or a part has the wrong type."""
    for section, part_types in SECTIONS.items():
        entries = data.get(section)
        _require_type(path, section, entries, dict)
        if not entries:
            continue
        for name, entry in entries.items():
            _require_type(path, f"{section}.{name}", entry, dict)
            if not entry:
                continue
            for part, expected in part_types.items():
                _require_type(path, f"{section}.{name}.{part}", entry.get(part), expected)


def _require_type(path: str, key: str, value: object, expected: type) -> None:
    if value is None or isinstance(value, expected):
        return
    type_name = "a list" if expected is list else "a mapping"
    fix = "The file was left alone. Correct it by hand, then run again."
    raise Refusal(Code.BAD_FILE, f"{path}: {key} must be {type_name}.", fix)


def unknown_keys(data: Json) -> list[str]:
    """Return the keys that are not read, as dotted paths. The data must have the right shape."""
    unknown = [key for key in data if key not in SECTIONS]
    for section in ("mirrors", "configs"):
        entries = data.get(section) or {}
        for name, entry in entries.items():
            for key in _unknown_keys_in_entry(section, entry or {}):
                unknown.append(f"{section}.{name}.{key}")
    return unknown


def _unknown_keys_in_entry(section: str, entry: Json) -> list[str]:
    unknown = []
    for part, value in entry.items():
        if part not in SECTIONS[section]:
            unknown.append(part)
        elif part in _FIELDS_BY_PART and value:
            unknown += [f"{part}.{key}" for key in value if key not in _FIELDS_BY_PART[part]]
    return unknown
