"""The `firewall-cmd` commands that we run, each with its undo."""

from __future__ import annotations

from collections.abc import Sequence

from ..addresses import Network
from ..fix_builder import FirewallCommand
from .rich_rules import RichRule, guard_of
from .zones import TRUSTED, Zones

# In both scripts, a query that answers no exits with 1.
_UNLESS_TRUSTED = (
    'removal=$1; shift; "$@" --query-source="$0" >/dev/null; '
    'test $? = 1 || { echo "$0 may still be trusted" >&2; exit 1; }; exec "$@" "$removal"'
)
_IF_TRUSTED = '"$@" --query-source="$0" >/dev/null; test $? = 1 || exec "$@" --remove-source="$0"'


def add_rules(zones: Zones, zone: str, rules: Sequence[RichRule]) -> list[FirewallCommand]:
    """Return one command that adds all the rules, or none if there are no rules."""
    if not rules:
        return []
    in_zone = [*zones.command, f"--zone={zone}"]
    command = FirewallCommand(
        run=in_zone + [f"--add-rich-rule={rule}" for rule in rules],
        undo=in_zone + [f"--remove-rich-rule={rule}" for rule in rules],
        # Given several rules, firewall-cmd succeeds if it takes any one of them.
        list_command=[*in_zone, "--list-rich-rules"],
        added_rules=[str(rule) for rule in rules],
    )
    return [command]


def remove_rules(zones: Zones, zone: str, rules: Sequence[RichRule]) -> list[FirewallCommand]:
    return [command.inverse() for command in add_rules(zones, zone, rules)]


def add_direct_rule(zones: Zones, rule: str) -> FirewallCommand:
    return FirewallCommand(
        run=[*zones.command, "--direct", "--add-rule", *rule.split()],
        undo=[*zones.command, "--direct", "--remove-rule", *rule.split()],
    )


def add_guard(zones: Zones, network: Network) -> FirewallCommand:
    in_trusted = [*zones.command, f"--zone={TRUSTED}"]
    removal = f"--remove-rich-rule={guard_of(network)}"
    return FirewallCommand(
        run=[*in_trusted, f"--add-rich-rule={guard_of(network)}"],
        # An undo goes on after a command has failed, so look whether the range has really left.
        undo=["sh", "-c", _UNLESS_TRUSTED, str(network), removal, *in_trusted],
        undo_label=" ".join([*in_trusted, removal]),
    )


def add_trusted_source(zones: Zones, network: Network) -> FirewallCommand:
    in_trusted = [*zones.command, f"--zone={TRUSTED}"]
    return FirewallCommand(
        run=[*in_trusted, f"--add-source={network}"],
        # A reboot may have taken the source away.
        undo=["sh", "-c", _IF_TRUSTED, str(network), *in_trusted],
        undo_label=" ".join([*in_trusted, f"--remove-source={network}"]),
    )
