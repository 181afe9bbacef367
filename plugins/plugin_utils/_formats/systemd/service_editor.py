"""Set and remove a service's flags, in the file whose value wins."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..flags import Changes, Wanted, plan, verify
from ..shell.shell_words import with_lines
from ..splice import Splice, apply
from ..text import newline_of
from . import env_file, service_command, unit_file, word_splices
from .service_command import REFERENCE, EnvReader, Glob, Service, SourceError, Variable, blaming, split_name
from .unit_file import is_vendor

Units = Sequence[tuple[str, str]]

_SHELLS = {"sh", "bash", "dash", "ash", "zsh"}
# The variables that packages and installers leave to the operator, best first.
_FOR_OPERATORS = (r"\w*EXTRA_(ARGS|FLAGS|OPTS)", r"KUBELET_(ARGS|FLAGS|OPTS)|DOCKER_OPTS|OPTIONS")


class Edit(NamedTuple):
    """The new text of each file that changes or is new."""

    files: dict[str, str]
    daemon_reload: bool


def edit_flags(
    units: Units,
    read_env: EnvReader,
    drop_in: str,
    flags: Wanted,
    absent: Collection[str] = (),
    booleans: Collection[str] = (),
    glob: Glob | None = None,
) -> Edit:
    """`drop_in` is the path of our own drop-in, which overrides vendor files. It is in `units` once it exists."""
    service = service_command.read(units, read_env, glob)
    before = service.flags(booleans)
    changes = plan(before, flags, absent)
    if not changes:
        return Edit({}, False)
    _require_editable(service)
    files = _FlagEditor(service, drop_in).edit(changes)
    result, after = _reread(units, read_env, drop_in, files, glob)
    verify(before, after.flags(booleans), flags, absent)
    if (after.executable, after.commands) != (service.executable, 1):
        raise SourceError(service.path, "the edit would change which command runs")
    return result


def _require_editable(service: Service) -> None:
    line = service.directive.line if service.directive else None
    for path, broken in service.broken:
        dropped = (
            f", so systemd drops {', '.join(broken.dropped_flags)}" if broken.dropped_flags else ""
        )
        raise SourceError(
            path, f"a space or comment follows the backslash{dropped}; remove it first", broken.line
        )
    for file in service.env_files:
        with blaming(file.path):
            env_file.refuse_continued_comment(file.text or "")
    if service.commands != 1 or not service.words:
        path = service.path or next(iter(service.texts), "the unit")
        raise SourceError(path, "the service needs exactly one ExecStart= command", line)
    if posixpath.basename(service.executable) in _SHELLS or "|" in service.prefixes:
        raise SourceError(
            service.path, "the service starts through a shell; change the flags in its script", line
        )


def _with_settings(text: str, lines: list[str]) -> str:
    if not lines:
        return text
    newline = newline_of(text)
    probe = unit_file.parse(with_lines(text, ["Probe=1"], newline))[-1:]
    if [(directive.section, directive.key) for directive in probe] != [("Service", "Probe")]:
        lines = [*([""] if text else []), "[Service]", *lines]
    return with_lines(text, lines, newline)


def _reread(
    units: Units, read_env: EnvReader, drop_in: str, files: dict[str, str], glob: Glob | None
) -> tuple[Edit, Service]:
    texts = dict(units)
    if drop_in in files:
        if is_vendor(drop_in):
            raise SourceError(drop_in, "our drop-in must be under /etc")
        for path, _text in units[1:]:
            if path != drop_in and posixpath.basename(path) == posixpath.basename(drop_in):
                raise SourceError(
                    path,
                    "this drop-in has the name of ours, so one would hide the other; rename it",
                )
        texts[drop_in] = files[drop_in]
    fragment, *drop_ins = [(path, files.get(path, text)) for path, text in texts.items()]
    drop_ins.sort(key=lambda unit: posixpath.basename(unit[0]))
    after = service_command.read(
        [fragment, *drop_ins], lambda path: files[path] if path in files else read_env(path), glob
    )
    return Edit(files, not files.keys().isdisjoint(texts)), after


class _FlagEditor:
    def __init__(self, service: Service, drop_in: str) -> None:
        self.service = service
        self.drop_in = drop_in
        self.splices: dict[str, list[Splice]] = defaultdict(list)
        self.appended: dict[str, list[str]] = defaultdict(list)
        self.overrides: list[str] = []
        self.expands = ":" not in service.prefixes
        self.uses = Counter(
            name
            for word in service.written
            for name in re.findall(r"\$\{?(\w+)", word.text)
            if self.expands
        )

    def edit(self, changes: Changes) -> dict[str, str]:
        service = self.service
        groups: dict[int, list[int]] = defaultdict(list)
        for index, word in enumerate(service.words):
            groups[word.written].append(index)
        home = self._home() if changes.added else None
        in_command: dict[int, list[str]] = {}
        for place, written in enumerate(service.written):
            old = [service.words[index].text for index in groups[place]]
            replaced = {
                n: changes.replaced[i - 1]
                for n, i in enumerate(groups[place])
                if i - 1 in changes.replaced
            }
            added = changes.added if place == home else []
            if (replaced or added) and not self._edit_variable(written.text, old, replaced, added):
                new = [item for n, word in enumerate(old) for item in replaced.get(n, [word])]
                in_command[place] = [self._spell(word) for word in new]
        added = [self._spell(word) for word in changes.added] if home is None else []
        if in_command or added:
            self._edit_command(in_command, added)
        return self._files()

    def _spell(self, word: str) -> str:
        return unit_file.spell(word.replace("$", "$$") if self.expands else word)

    def _can_change(self, name: str) -> bool:
        variable = self.service.environment.get(name)
        # No drop-in's Environment= beats an environment file.
        return self.uses[name] == 1 and not (
            variable and variable.in_env_file and is_vendor(variable.source.path)
        )

    def _home(self) -> int | None:
        """The word of ExecStart= whose variable takes new flags; None for ExecStart= itself."""
        service = self.service
        names = {}
        for place, word in enumerate(service.written):
            name = split_name(word.text)
            if name and env_file.NAME.fullmatch(name) and self._can_change(name):
                variable = service.environment.get(name)
                if not variable or not _is_kubeadms(variable.source.path):
                    names[place] = name
        for pattern in _FOR_OPERATORS:
            if places := [place for place, name in names.items() if re.fullmatch(pattern, name)]:
                return places[-1]
        if any(word.text.startswith("-") for word in service.written[1:]) and not is_vendor(
            service.path
        ):
            return None
        filed = {name for name, variable in service.environment.items() if variable.in_env_file}
        general = [
            p
            for p, name in names.items()
            if name in filed and re.search("ARGS|FLAGS|OPTS|OPTIONS", name)
        ]
        return general[-1] if general else None

    def _edit_variable(
        self, written: str, old: list[str], replaced: dict[int, list[str]], added: list[str]
    ) -> bool:
        """Make the change in the variable behind a word of ExecStart=, if there is one that can take it."""
        service = self.service
        name = split_name(written)
        if name is None:
            return self._edit_reference(written, replaced[0])
        if not self._can_change(name):
            return False
        if variable := service.environment.get(name):
            text = service.texts[variable.source.path]
            self._assign(
                variable, word_splices.rewrite_variable(text, variable, old, replaced, added)
            )
            return True
        value = " ".join(map(word_splices.in_variable, added))
        paths = [file.path for file in service.env_files if not re.search(r"[*?\[%]", file.path)]
        if usable := [path for path in paths if not is_vendor(path) and not _is_kubeadms(path)]:
            self.appended[usable[-1]].append(f"{name}={env_file.spell(value)}")
        else:
            self.overrides.append(f"Environment={word_splices.assignment(name, value)}")
        return True

    def _edit_reference(self, written: str, new: list[str]) -> bool:
        """For `--flag=${NAME}`, change the variable."""
        match = REFERENCE.search(written)
        variable = self.service.environment.get(match[1]) if match and match[2] is None else None
        if (
            not match
            or not variable
            or match.end() < len(written)
            or not self._can_change(variable.name)
        ):
            return False
        prefix = written[: match.start()]
        if len(new) != 1 or not new[0].startswith(prefix) or "%" in prefix:
            return False
        self._assign(variable, word_splices.assigned(variable, new[0][len(prefix) :]))
        return True

    def _assign(self, variable: Variable, splice: Splice) -> None:
        if is_vendor(variable.source.path):
            self.overrides.append(f"Environment={splice.text}")
        else:
            self.splices[variable.source.path].append(splice)

    def _edit_command(self, replaced: dict[int, list[str]], added: list[str]) -> None:
        service = self.service
        splice = word_splices.rewrite(service.texts[service.path], service.written, replaced, added)
        if is_vendor(service.path):
            self.overrides += ["ExecStart=", f"ExecStart={splice.text}"]
        else:
            self.splices[service.path].append(splice)

    def _files(self) -> dict[str, str]:
        texts = self.service.texts
        files = {path: apply(texts[path], splices) for path, splices in self.splices.items()}
        for path, lines in self.appended.items():
            files[path] = with_lines(files.get(path, texts[path]), lines, newline_of(texts[path]))
        if self.overrides:
            ours = posixpath.basename(self.drop_in)
            for path in texts:
                if path.endswith(".conf") and is_vendor(path) and posixpath.basename(path) > ours:
                    raise SourceError(
                        path, f"this drop-in sorts after ours, {ours}, and would override it"
                    )
            files[self.drop_in] = _with_settings(
                files.get(self.drop_in, texts.get(self.drop_in, "")), self.overrides
            )
        return files


def _is_kubeadms(path: str) -> bool:
    return posixpath.basename(path) == "kubeadm-flags.env"
