"""The registries and the pause image that the later containerd would no longer get at."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils._protocol.probes import ProbeSpec
from ....module_utils._protocol.questions import CommandQuestion, Question
from ..._core import names
from ..._core.catalogue import Code
from ..._core.route import Route, describe_route, endpoints_for, probe_specs
from ..._core.upgrade_breaks import Break, Effect
from ..._core.wording import some_of
from ..._guards.narrowing import is_narrowed
from ..._guards.probes import all_failed, run_probes
from ..._guards.running_images import progress
from ..._planning.questions import image_question, probe_question, running_images_question
from ..._runtimes.containerd import hosts_reader, schema
from ..._runtimes.containerd.hosts_file import path_in
from ..._runtimes.containerd.reading import Reading
from ..._runtimes.interface.runtime import Runtime
from .comparison import Comparison

_MOST_PROBED = 20
_WAS_SCHEMA_1 = 'labels."io.containerd.image/converted-docker-schema1"'


class _Loss(NamedTuple):
    """A registry whose route has less under the later version."""

    name: str
    image: names.Image | None  # one that runs
    before: Route
    after: Route

    def probes(self, route: Route) -> list[ProbeSpec]:
        return probe_specs(endpoints_for(route, self.image), self.name, self.image)

    @property
    def is_of_credentials(self) -> bool:
        """A registry may show its front page to anyone, and its images only to some."""
        kept = {each.host for each in self.after if each.login or each.headers}
        hosts = {each.host for each in self.after}
        return any(
            (each.login or each.headers) and each.host in hosts - kept for each in self.before
        )


def narrowed_registries(both: Comparison) -> list[str]:
    registries = {*both.now.registries(), *both.then.registries(), *running_images(both.runtime)}
    return [
        name
        for name in sorted(registries)
        if name in (names.EVERY_OTHER, names.valid_registry(name))
        and _is_narrowed(both.now.route(name), both.then.route(name))
    ]


def _is_narrowed(before: Route, after: Route) -> bool:
    lacks_files = [any(each.missing_files for each in route) for route in (before, after)]
    if any(lacks_files):
        return not lacks_files[0]
    # A plain HTTP endpoint in place of one that speaks HTTPS need not work either.
    urls = {each.url for each in after} | {each.as_http().url for each in after if each.then_http}
    return is_narrowed(before, after) or any(each.url not in urls for each in before)


def running_images(runtime: Runtime) -> dict[str, list[names.Image]]:
    """Return them by registry."""
    running = runtime.plan.snapshot.ask(running_images_question()).get(runtime.daemon.id) or {}
    by_registry: dict[str, list[names.Image]] = {}
    for image in filter(None, map(names.valid_image, sorted(running))):
        by_registry.setdefault(image.registry, []).append(image)
    return by_registry


def pull_breaks(both: Comparison) -> Iterator[Break]:
    running = running_images(both.runtime)
    losses = [
        _Loss(name, running.get(name, [None])[0], both.now.route(name), both.then.route(name))
        for name in narrowed_registries(both)
    ]
    probed = losses[:_MOST_PROBED]
    specs = [spec for loss in probed for spec in loss.probes(loss.before + loss.after)]
    _ask_at_once(both, specs)

    for index, loss in enumerate(losses):
        effect = _effect(both, loss) if index < _MOST_PROBED else "may_break"
        if effect:
            yield _route_break(both, loss, effect)
    if loses_pause_image(both):
        yield _pause_image_break(both)
    yield from _schema_1_images(both)


def _ask_at_once(both: Comparison, specs: list[ProbeSpec]) -> None:
    """Have one more look answer all that this file asks."""
    runtime = both.runtime
    snapshot, env = runtime.plan.snapshot, runtime.network_environment
    questions: list[Question] = [_converted_images(both)] if both.reaches_2 else []
    for reading, image in _pause_images(both):
        questions.append(image_question(str(image)))
        specs = specs + _pause_probes(reading, image)
    questions += [probe_question(spec, env=env) for spec in specs if not snapshot.probed(spec, env)]
    snapshot.ask_together(questions)


def _effect(both: Comparison, loss: _Loss) -> Effect | None:
    """Return None if what is lost is seen not to be needed."""
    before = run_probes(both.runtime, loss.probes(loss.before))
    after = run_probes(both.runtime, loss.probes(loss.after))
    if any(each.missing_files for each in loss.after) or progress(after) < progress(before):
        return "breaks"
    if not progress(after):
        return "may_break"  # a registry that is down cannot show what it needs
    if loss.is_of_credentials and not loss.image:
        return "may_break"
    working = [
        {result["url"] for result in results if result["code"] in (None, Code.UNAUTHORIZED)}
        for results in (before, after)
    ]
    return "differs" if working[0] - working[1] or loss.is_of_credentials else None


def _route_break(both: Comparison, loss: _Loss, effect: Effect) -> Break:
    subject = names.in_words(loss.name)
    what = {
        "breaks": f"pulls from {subject} fail",
        "may_break": f"pulls from {subject} lose settings that they may need",
        "differs": f"pulls from {subject} lose a mirror or a login, though they get through",
    }
    before, after = describe_route(loss.name, loss.before), describe_route(loss.name, loss.after)
    steps = "Write what it has now in a hosts.toml, with a [host] table and each `ca` named."
    if both.now.config.binary < schema.FIRST_WITH_HOSTS:
        steps = "This containerd reads no hosts.toml. Upgrade it to 1.6 or 1.7 first."
    if path := _woken_file(both, loss.name):
        steps = (
            f"The running containerd ignores {path}, and the new one obeys it. "
            "Remove that file, or the `server` or setting in it that fails."
        )
    evidence = f"now [{before}], then [{after}]"
    return Break(what[effect], steps, evidence, effect, keys=(schema.REGISTRY,))


def _woken_file(both: Comparison, name: str) -> str | None:
    now, then = (_file_in_force(reading, name) for reading in (both.now, both.then))
    return then if then != now else None


def _file_in_force(reading: Reading, name: str) -> str | None:
    files, directory = reading.hosts.files, reading.hosts.directory(name)
    if not directory or hosts_reader.is_rejected(files, directory, reading.config.binary):
        return None
    return path_in(directory) if files.content(path_in(directory)) else None


# The pause image


def pause_image_of(reading: Reading) -> str:
    config = reading.config
    return str(config.get(schema.SANDBOX_IMAGE) or schema.default_sandbox_image(config.binary))


def _pause_images(both: Comparison) -> list[tuple[Reading, names.Image]]:
    """Return the present one and the later one, if they differ."""
    old, new = (names.valid_image(pause_image_of(each)) for each in (both.now, both.then))
    return [(both.now, old), (both.then, new)] if old and new and old != new else []


def _pause_probes(reading: Reading, image: names.Image) -> list[ProbeSpec]:
    return probe_specs(endpoints_for(reading.route(image.registry), image), image.registry, image)


def loses_pause_image(both: Comparison) -> bool:
    """A node that cannot get the present one either starts no pods now, and so loses nothing."""
    _ask_at_once(both, [])
    return [_can_get(both, *each) for each in _pause_images(both)] == [True, False]


def _can_get(both: Comparison, reading: Reading, image: names.Image) -> bool:
    runtime = both.runtime
    if runtime.plan.snapshot.ask(image_question(str(image))).get(runtime.daemon.id):
        return True
    return not all_failed(run_probes(runtime, _pause_probes(reading, image)))


def _pause_image_break(both: Comparison) -> Break:
    new = pause_image_of(both.then)
    return Break(
        f"no pod starts, since the pause image becomes {new}, which the node lacks and cannot pull",
        "Name one that the node can get, with playbooks/fix_pause_image.yml.",
        f"It is {pause_image_of(both.now)} now.",
        keys=(schema.SANDBOX_IMAGE,),
    )


# Images in the format that 2.0 dropped


def _converted_images(both: Comparison) -> CommandQuestion:
    """containerd labels them from 1.6.25 and 1.7.8. Asking registries would use up rate limits."""
    options = ["--address", both.runtime.socket, "--namespace", "k8s.io"]
    return {"type": "command", "argv": ["ctr", *options, "images", "list", "-q", _WAS_SCHEMA_1]}


def _schema_1_images(both: Comparison) -> Iterator[Break]:
    if not both.reaches_2:
        return
    listed = both.runtime.plan.snapshot.ask(_converted_images(both))["stdout"].split()
    images = [names.valid_image(name) for name in listed if not name.startswith("sha256:")]
    old = [image for image in images if image]
    if not old:
        return
    running = {image for images in running_images(both.runtime).values() for image in images}
    in_use = [image for image in old if image in running]
    steps = "Build and push them again in a current format. No node setting can help."
    if in_use:
        what = "running images that have a schema 1 manifest cannot be pulled again"
        yield Break(what, steps, some_of([str(image) for image in in_use]))
    else:
        what = "stored images that have a schema 1 manifest cannot be pulled again"
        yield Break(what, steps, some_of([str(image) for image in old]), "differs")
