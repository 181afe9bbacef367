"""Reading the names and values of kubelet flags."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ..._core.findings import BadInput
from ..._formats.flags import canonical

_NAME = re.compile(r"-{0,2}[a-z0-9][a-z0-9_-]{0,99}")


def read_flags(
    flags: Mapping[str, object], absent: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """Return the flags to set and those to remove. A flag whose value is None is removed."""
    to_set = {}
    all_names = []
    given_to_remove = list(absent)
    for given_name, value in flags.items():
        if value is None:
            given_to_remove.append(given_name)
            continue
        name = _read_name(given_name)
        to_set[name] = _read_value(given_name, value)
        all_names.append(name)

    to_remove = list(dict.fromkeys(_read_name(name) for name in given_to_remove))
    all_names += to_remove
    for name, count in Counter(all_names).items():
        if count > 1:
            message = f"The kubelet flag --{name} is named twice, or both set and removed."
            raise BadInput(message, "Keep one.")
    return to_set, to_remove


def _read_name(name: object) -> str:
    if isinstance(name, str) and _NAME.fullmatch(name):
        return canonical(name)
    without_value = str(name).partition("=")[0]
    message = f"{without_value[:60]!r} is not given as the name of a kubelet flag."
    raise BadInput(message, "Write the name alone, in lower case, such as `max-pods: 200`.")


def _read_value(name: str, value: object) -> str:
    """Return the value as text. All of the kubelet's list flags take items with commas between."""
    items = value if isinstance(value, list) else [value]
    words = []
    for item in items:
        if isinstance(item, bool):
            words.append(str(item).lower())
        elif isinstance(item, (str, int, float)):
            words.append(str(item))
        else:
            message = (
                f"The value of the kubelet flag {name} must be text, a number or a list of them."
            )
            fix = "Write it as the kubelet takes it, such as `node-labels: zone=a,rack=b`."
            raise BadInput(message, fix)

    text = ",".join(words)
    if not text.isprintable():
        message = f"The value of the kubelet flag {name} has a line break or a control character."
        raise BadInput(message, "Remove it.")
    return text
