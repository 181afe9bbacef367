"""The lab's command line, which the Makefile and Molecule call."""

from __future__ import annotations

import argparse
import signal
import sys

from . import awx, control, images, scenario
from .bench import bench
from .core import Lab
from .demo import demo
from .host import LabError
from .suite import run_scenarios


def _test(names: list[str]) -> bool:
    scenarios = [scenario.Scenario(name) for name in names or scenario.names()]
    return scenarios[0].test() if len(scenarios) == 1 else run_scenarios(scenarios)


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m lab")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("images", help="build the images and fetch the programs that are not cached yet")
    commands.add_parser("demo", help="show the main job")
    commands.add_parser("bench", help="time the main job")
    commands.add_parser("test", help="run Molecule scenarios (default: all)").add_argument("names", nargs="*")
    step = commands.add_parser("step", help="one step of a scenario, for Molecule's playbooks")
    step.add_argument("step", choices=("create", "prepare", "destroy"))
    step.add_argument("name")
    args = parser.parse_args()

    if args.command == "demo":
        return demo()
    if args.command == "bench":
        return bench()
    if args.command == "test":
        return _test(args.names)
    if args.command == "images":
        images.build_all()
        control.old_ansible()
        control.newest_ansible()
        awx.collections_path()
    else:
        with Lab() as lab:
            getattr(scenario.Scenario(args.name), args.step)(lab)
    return True


if __name__ == "__main__":
    # Unwind on SIGTERM as on Ctrl-C, so that the lab is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(0 if main() else 1)
    except LabError as error:
        sys.exit(f"lab: {error}")
