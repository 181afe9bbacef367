"""Reading options and variables, which may all arrive as strings, with errors that never quote a secret."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from .catalogue import Code
from .findings import BadInput, Finding
from .json_text import decoded
from .secrets import is_secret_key
from .wording import some_of

FileReader = Callable[[str], bytes | None]


_TRUE = ("true", "yes", "on", "y", "1")
_FALSE = ("false", "no", "off", "n", "0")


def suggestion(word: str, choices: Collection[str], prefix: str = "") -> str:
    close = difflib.get_close_matches(word, choices, n=1, cutoff=0.6)
    return (
        f"Did you mean {prefix}{close[0]}?"
        if close
        else f"Use one of: {', '.join(prefix + each for each in sorted(choices))}."
    )


class Fields:
    """A mapping with known names. None and the empty string mean unset.

    `prefix` is how the operator spells the place, such as `nodemend_` or `registries[2].`.
    """

    def __init__(
        self, values: Any, known: Collection[str], read_file: FileReader, prefix: str = ""
    ) -> None:
        if not isinstance(values, Mapping):
            fix = f"Write it as keys and values, such as `{next(iter(known))}: ...`."
            raise BadInput(f"{prefix.rstrip('.')} must be a mapping, not {_kind(values)}.", fix)
        for key in values:
            if key not in known:
                fix = suggestion(str(key), known)
                raise BadInput(
                    f"{prefix}{str(key)[:60]} is not a setting that nodemend knows.", fix
                )
        self._values = {
            key: value for key, value in values.items() if value is not None and value != ""
        }
        self._read_file = read_file
        self.prefix = prefix

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def label(self, key: str) -> str:
        return self.prefix + key

    def nested(self, values: Any, known: Collection[str], place: str) -> Fields:
        return Fields(values, known, self._read_file, f"{self.label(place)}.")

    def only(self, *keys: str) -> Fields:
        return Fields({key: self.raw(key) for key in keys}, keys, self._read_file, self.prefix)

    def raw(self, key: str) -> Any:
        return self._values.get(key)

    def secret(self, key: str) -> str | None:
        """Text exactly as given. YAML has already mangled a bare 1.10 or yes, so those are refused."""
        value = self._values.get(key)
        if isinstance(value, (bool, float, list, Mapping)):
            raise BadInput(
                f"{self.label(key)} must be text, not {_kind(value)}.", "Put one value in quotes."
            )
        return None if value is None else str(value)

    def warnings(self) -> list[Finding]:
        """A number is taken for a login, but YAML may have changed it: 0123456 is read as 42798."""
        labels = [
            label
            for key, value in self._values.items()
            for label in _numbers(self.label(key), key, value)
        ]
        if not labels:
            return []
        message = "A password or user name was given as a number. YAML drops a leading 0, so it may not be as typed."
        return [
            Finding(Code.UNQUOTED_NUMBER, "warning", message, "Put it in quotes.", some_of(labels))
        ]

    def text(self, key: str) -> str | None:
        return (self.secret(key) or "").strip() or None

    def required(self, key: str) -> str:
        text = self.text(key)
        if text is None:
            raise BadInput(f"{self.label(key)} is missing.", "Add it.")
        return text

    def require_any(self, *keys: str) -> None:
        if not any(key in self for key in keys):
            raise BadInput("There is nothing to do.", f"Give {' or '.join(map(self.label, keys))}.")

    def flag(self, key: str) -> bool | None:
        word = str(self._values.get(key, "")).strip().lower()
        if word and word not in _TRUE + _FALSE:
            raise BadInput(f"{self.label(key)} is neither true nor false.", "Write true or false.")
        return word in _TRUE if word else None

    def choice(self, key: str, choices: Sequence[str]) -> str | None:
        word = self.text(key)
        return None if word is None else self._chosen(key, word, choices)

    def choices(self, key: str, choices: Sequence[str]) -> list[str]:
        return [self._chosen(key, word, choices) for word in self.words(key)]

    def _chosen(self, key: str, word: str, choices: Sequence[str]) -> str:
        if word.lower() not in choices:
            raise BadInput(
                f"{self.label(key)} cannot be {word[:60]!r}.", suggestion(word.lower(), choices)
            )
        return word.lower()

    def number(self, key: str, default: int, lowest: int = 0) -> int:
        word = self.text(key) or str(default)
        if not re.fullmatch(r"[0-9]{1,9}", word) or int(word) < lowest:
            raise BadInput(
                f"{self.label(key)} is not a whole number from {lowest} up.",
                f"The default is {default}.",
            )
        return int(word)

    def words(self, key: str) -> list[str]:
        """A list, or text split at commas, spaces and line ends."""
        value = decoded(self._values.get(key))
        items = value if isinstance(value, list) else [] if value is None else [value]
        if any(isinstance(item, (list, Mapping)) for item in items):
            raise BadInput(
                f"{self.label(key)} must be text or a list of texts.", "Split several with commas."
            )
        return [word for item in items for word in re.split(r"[,\s\ufeff]+", str(item)) if word]

    def items(self, key: str) -> list[Any] | None:
        value = decoded(self._values.get(key))
        if value is not None and not isinstance(value, list):
            raise BadInput(
                f"{self.label(key)} must be a list, not {_kind(value)}.",
                "Start each entry with `- `.",
            )
        return value

    def mapping(self, key: str) -> dict[str, Any]:
        value = decoded(self._values.get(key))
        if value is not None and not isinstance(value, Mapping):
            raise BadInput(
                f"{self.label(key)} must be a mapping, not {_kind(value)}.",
                "Write it as `key: value`.",
            )
        return dict(value or {})

    def pem(self, key: str) -> bytes | None:
        """PEM text, or the content of the file on the controller that it names."""
        text = self.text(key)
        if text is None or "-----BEGIN" in text:
            return text.encode() if text else None
        content = None if "\n" in text or len(text) > 255 else self._read_file(text)
        if content is None:
            named = f" ({text})" if re.fullmatch(r"[\w ./~-]{1,200}\.\w+", text) else ""
            message = f"{self.label(key)} is neither PEM text nor a file on the controller{named}."
            raise BadInput(
                message, "Give a path from the current folder, the inventory or the playbook."
            )
        return content


def _numbers(label: str, key: str, value: Any) -> Iterator[str]:
    """The labels of the logins and secrets, at any depth, that are numbers."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _numbers(f"{label}.{name}", str(name), item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _numbers(f"{label}[{index}]", key, item)
    elif type(value) in (int, float) and (key.endswith("username") or is_secret_key(key)):
        yield label


def _kind(value: Any) -> str:
    kinds = {
        bool: "true or false",
        int: "a number",
        float: "a number",
        str: "text",
        list: "a list",
        dict: "a mapping",
    }
    return kinds.get(type(value), "empty")
