"""The environment and command line that systemd gives a service, and where each piece comes from."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..flags import Flags
from ..text import FormatError
from . import env_file, unit_file
from .traced import Traced
from .unit_file import BrokenContinuation, Directive

EnvReader = Callable[[str], str | None]
Glob = Callable[[str], Sequence[str]]

_PREFIXES = re.compile(r"[-@:+!|]*")
REFERENCE = re.compile(r"\$\$|\$\{([^}:]*)(?:\}|(:|\Z))")
_MAX_COMMAND_LENGTH = 2 * 1024 * 1024


class SourceError(FormatError):
    """A FormatError that knows which of a service's files it is about."""

    def __init__(self, path: str, reason: str, line: int | None = None) -> None:
        super().__init__(reason, line)
        self.path = path


class Source(NamedTuple):
    path: str
    line: int
    variable: str | None = None


@dataclass(eq=False)
class Variable:
    name: str
    value: str
    source: Source
    in_env_file: bool
    traced: Traced = field(repr=False)


@dataclass
class Word:
    text: str
    source: Source
    # The word of ExecStart= that gave this one, and the variable if that word is a $NAME.
    written: int
    variable: Variable | None = None


class EnvFile(NamedTuple):
    path: str
    optional: bool
    text: str | None


@dataclass
class Service:
    environment: dict[str, Variable] = field(default_factory=dict)
    env_files: list[EnvFile] = field(default_factory=list)
    broken: list[tuple[str, BrokenContinuation]] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict, repr=False)
    # The rest describes the first command; only a oneshot service may have more.
    commands: int = 0
    executable: str = ""
    prefixes: str = ""
    words: list[Word] = field(default_factory=list)
    path: str = ""
    directive: Directive | None = None
    written: list[Traced] = field(default_factory=list, repr=False)

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]

    def flags(self, booleans: Collection[str] = ()) -> Flags:
        """Each flag's index points into `words[1:]`."""
        return Flags(self.argv[1:], booleans)

    def source_of(self, flag: str) -> Source | None:
        """Where the winning value of a flag is written."""
        found = self.flags().all(flag)
        return self.words[found[-1].last_index + 1].source if found else None


def read(
    units: Sequence[tuple[str, str]], read_env: EnvReader, glob: Glob | None = None
) -> Service:
    """`units` holds the fragment, then its drop-ins in systemd's order, each as (path, text).

    `glob` lists the environment files that a wildcard stands for. Specifiers such as %H stay as written.
    """
    service = Service(texts=dict(units))
    texts = service.texts
    settings = _settings(units, service)
    for path, directive in settings["Environment"]:
        lines = _Lines(texts[path], directive)
        for name, word in assignments(directive):
            value = word.part(len(name) + 1)
            source = Source(path, lines.at(word.start), name)
            text = unit_file.expand_specifiers(value.text)
            service.environment[name] = Variable(name, text, source, False, value)
    for _path, directive in settings["EnvironmentFile"]:
        setting = unit_file.expand_specifiers(directive.value.text)
        pattern = setting.removeprefix("-")
        for path in _matching(pattern, glob):
            _read_env_file(service, path, setting != pattern, read_env)
    for _path, directive in settings["UnsetEnvironment"]:
        for word in _lenient_words(directive):
            name, equals, unset = word.text.partition("=")
            if name in service.environment and (
                not equals or service.environment[name].value == unset
            ):
                del service.environment[name]
    commands = [
        (path, d, words)
        for path, d in settings["ExecStart"]
        for words in _commands(path, texts[path], d)
    ]
    service.commands = len(commands)
    if commands:
        service.path, directive, service.written = commands[0]
        service.directive = directive
        _expand(service, _Lines(texts[service.path], directive))
    return service


def assignments(directive: Directive) -> Iterator[tuple[str, Traced]]:
    """The name and the whole word of each valid assignment on an Environment= line."""
    for word in _lenient_words(directive):
        name, equals, _value = word.text.partition("=")
        if equals and env_file.NAME.fullmatch(name):
            yield name, word


def split_name(word: str) -> str | None:
    """The variable that a word names if it is a $NAME, which systemd splits into any number of words."""
    return word[1:] if word.startswith("$") and not word.startswith(("${", "$$")) else None


@contextlib.contextmanager
def blaming(path: str, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise SourceError(path, error.reason, error.line or line) from None


class _Lines:
    """Line numbers for rising offsets, counted once."""

    def __init__(self, text: str, first: Directive | Variable) -> None:
        self.text = text
        if isinstance(first, Directive):
            self.offset, self.line = first.start, first.line
        else:
            self.offset, self.line = first.traced.start, first.source.line

    def at(self, offset: int) -> int:
        self.line += self.text.count("\n", self.offset, offset)
        self.offset = offset
        return self.line


def _settings(
    units: Sequence[tuple[str, str]], service: Service
) -> dict[str, list[tuple[str, Directive]]]:
    settings: dict[str, list[tuple[str, Directive]]] = {
        key: [] for key in ("Environment", "EnvironmentFile", "UnsetEnvironment", "ExecStart")
    }
    for path, text in units:
        with blaming(path):
            directives = unit_file.parse(text)
        for directive in directives:
            if directive.section == "Service" and directive.key in settings:
                if directive.value.characters:
                    settings[directive.key].append((path, directive))
                else:
                    settings[directive.key].clear()
    service.broken = [
        (path, d.broken) for found in settings.values() for path, d in found if d.broken
    ]
    return settings


def _lenient_words(directive: Directive) -> Iterator[Traced]:
    # systemd keeps the words before a syntax error, and ignores the rest of the line.
    with contextlib.suppress(FormatError):
        yield from unit_file.split(directive.value, "environment")


def _matching(pattern: str, glob: Glob | None) -> list[str]:
    if not (glob and re.match(r"/.*[*?\[]", pattern)):
        return [pattern]
    return [path for path in glob(pattern) if "/." in pattern or "/." not in path]


def _read_env_file(service: Service, path: str, is_optional: bool, read_env: EnvReader) -> None:
    if not path.startswith("/"):
        return
    text = read_env(path)
    service.env_files.append(EnvFile(path, is_optional, text))
    service.texts[path] = text or ""
    with blaming(path):
        for name, value, line in env_file.parse(text or ""):
            service.environment[name] = Variable(
                name, value.text, Source(path, line, name), True, value
            )


def _commands(path: str, text: str, directive: Directive) -> list[list[Traced]]:
    commands: list[list[Traced]] = [[]]
    with blaming(path, directive.line):
        for word in unit_file.split(directive.value, "command"):
            spelling = text[word.start : word.end]
            if spelling == ";":
                commands.append([])
            else:
                commands[-1].append(word.part(1) if spelling == "\\;" else word)
    return [words for words in commands if words]


def _expand(service: Service, lines: _Lines) -> None:
    first = service.written[0].text
    prefixes = _PREFIXES.match(first)
    service.prefixes = prefixes[0] if prefixes else ""
    service.executable = unit_file.expand_specifiers(first[len(service.prefixes) :])
    room = _MAX_COMMAND_LENGTH

    def spend(variable: Variable | None) -> str:
        nonlocal room
        room -= len(variable.traced.characters) if variable else 0
        if room < 0:
            raise SourceError(
                service.path, "the command line expands to more than 2 MiB", lines.line
            )
        return variable.value if variable else ""

    def substitute(match: re.Match[str]) -> str:
        if match[1] is None:
            return "$"
        return match[0] if match[2] is not None else spend(service.environment.get(match[1]))

    for index, written in enumerate(service.written):
        if not index and "@" in service.prefixes:
            continue
        text = unit_file.expand_specifiers(written.text) if index else service.executable
        source = Source(service.path, lines.at(written.start))
        if ":" in service.prefixes:
            service.words.append(Word(text, source, index))
        elif (name := split_name(text)) is None:
            used = [
                service.environment[m[1]]
                for m in REFERENCE.finditer(text)
                if m[1] in service.environment
            ]
            service.words.append(
                Word(REFERENCE.sub(substitute, text), used[-1].source if used else source, index)
            )
        elif spend(variable := service.environment.get(name)) and variable:
            service.words += _split_variable(service, variable, index)


def _split_variable(service: Service, variable: Variable, index: int) -> Iterator[Word]:
    lines = _Lines(service.texts[variable.source.path], variable)
    for word in unit_file.split(variable.traced, "variable"):
        text = word.text if variable.in_env_file else unit_file.expand_specifiers(word.text)
        yield Word(text, variable.source._replace(line=lines.at(word.start)), index, variable)
