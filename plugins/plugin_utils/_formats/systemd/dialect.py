"""The ways in which versions of systemd read the same files differently.

CentOS 7 has version 219, RHEL 8 has 239, and RHEL 9 has 252.
"""

from __future__ import annotations

from dataclasses import dataclass

_PREFIX_SINCE = {"-": 0, "@": 0, "+": 231, "!": 235, ":": 242, "|": 258}
_SPECIFIER_SINCE = {"S": 236, "C": 236, "L": 236, "E": 239, "j": 239}


@dataclass(frozen=True)
class Dialect:
    version: int | None = None  # None stands for the newest

    def _since(self, version: int) -> bool:
        return self.version is None or self.version >= version

    # The lines of a unit.

    @property
    def ends_lines_at_carriage_return(self) -> bool:
        return self._since(240)

    def skips_before_joining(self, line: str) -> bool:
        """Tell whether a line is left out even between a backslash and its continuation."""
        if not self._since(240):
            return False
        if self._since(241):
            line = line.lstrip(" \t")
        return line.startswith(("#", ";")) or not (line or self._since(243))

    @property
    def takes_unfinished_last_line(self) -> bool:
        return self._since(239)

    @property
    def stops_at_line_without_equals(self) -> bool:
        return not self._since(243)

    @property
    def has_include(self) -> bool:
        return not self._since(246)

    # Its words.

    @property
    def quotes_inside_command_words(self) -> bool:
        """Tell whether `--a="b c"` is one word. If not, quotes count only around a whole word."""
        return self._since(221)

    @property
    def quotes_inside_environment_words(self) -> bool:
        return self._since(233)

    @property
    def command_prefixes(self) -> str:
        return "".join(prefix for prefix, version in _PREFIX_SINCE.items() if self._since(version))

    @property
    def searches_path(self) -> bool:
        return self._since(239)

    def has_specifier(self, letter: str) -> bool:
        return self._since(_SPECIFIER_SINCE.get(letter, 0))

    # Variables.

    @property
    def splits_values_leniently(self) -> bool:
        """If not, an empty word ends the value of a $NAME, and an open double quote is an error."""
        return self._since(228)

    @property
    def escapes_leading_dollar(self) -> bool:
        """If not, a word that starts with `$$` is taken for a variable that is not set."""
        return self._since(227)

    @property
    def has_unset_environment(self) -> bool:
        return self._since(235)

    def takes_value(self, value: str) -> bool:
        """Tell whether a variable may have this value. One that may not is left as it was."""
        if self._since(248):
            return True
        allowed = "\t\n" if self._since(239) else "\t"
        return all(" " <= character != "\x7f" or character in allowed for character in value)

    # Environment files.

    @property
    def escapes_anything_in_quotes(self) -> bool:
        return not self._since(241)

    @property
    def escapable_in_double_quotes(self) -> str:
        return '"\\`$' if self._since(247) else '"'

    @property
    def continues_env_comments(self) -> bool:
        return not self._since(254)


NEWEST = Dialect()
