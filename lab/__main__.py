"""The lab's command line, which the Makefile and Molecule call."""

from __future__ import annotations

import argparse
import signal
import sys

from . import awx, control, images, scenario, slots
from .bench import PARTS, bench
from .cluster.by_hand import keep_up
from .demo import demo
from .host import LabError
from .suite import run_scenarios


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m lab")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("images", help="build the images and fetch the programs that are missing")
    commands.add_parser("demo", help="show the main job")
    commands.add_parser("cluster", help="keep a kubeadm cluster up until this command is ended")
    timing = commands.add_parser("bench", help="time the main job")
    timing.add_argument("--part", action="append", choices=PARTS, default=[])
    timing.add_argument("--release", action="store_true", help="time the first release instead")
    test = commands.add_parser("test", help="run Molecule scenarios (default: all)")
    test.add_argument("names", nargs="*")
    step = commands.add_parser("step", help="one step of a scenario, for Molecule's playbooks")
    step.add_argument("step", choices=("reserve", "create", "prepare", "destroy"))
    return parser.parse_args()


def _fill_cache() -> None:
    images.build_all()
    control.stock_awx_ansible()
    control.old_ansible()
    control.newest_ansible()
    awx.collections_path()


def _run_step(step: str) -> None:
    folder = slots.molecule_scenario()
    if folder is None:
        raise LabError("Only Molecule runs steps. Try `molecule create`.")
    getattr(scenario.MoleculeLab(folder), step)()


def main() -> bool:
    args = _parse_arguments()
    if args.command == "demo":
        return demo()
    if args.command == "bench":
        return bench(args.part, args.release)
    if args.command == "test":
        return run_scenarios(args.names or scenario.names())
    if args.command == "cluster":
        keep_up()
    elif args.command == "images":
        _fill_cache()
    else:
        _run_step(args.step)
    return True


if __name__ == "__main__":
    # Unwind on SIGTERM as on Ctrl-C, so that the lab is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(0 if main() else 1)
    except LabError as error:
        sys.exit(f"lab: {error}")
