"""Giving each secret the name of a reference: the same name only where the secret is the same.

Nothing that is made from a secret is kept, not even a hash. So a name passes from one export to
the next by the hosts that had it, unless they now disagree or the filled-in value does.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from .record import Record
from .state import NodeState, Secret, parts_of

# Returns the value of a reference, if it is filled in for this run.
Filled = Callable[[str], str | None]
Names = dict[tuple[str, str], str]  # by a secret's purpose and value


def name_secrets(states: Mapping[str, NodeState], earlier: Record, filled: Filled) -> Names:
    holders: dict[str, dict[str, list[str]]] = {}  # by purpose, and then by value
    examples: dict[tuple[str, str], Secret] = {}
    for host in sorted(states):
        for part in set(parts_of([states[host].portable, states[host].own])):
            if isinstance(part, Secret):
                holders.setdefault(part.purpose, {}).setdefault(part.value, []).append(host)
                examples[part.purpose, part.value] = part

    names: Names = {}
    taken = set(earlier.purposes)
    for purpose, hosts_by_value in sorted(holders.items()):
        had = {
            value: _earlier_names(earlier, purpose, hosts)
            for value, hosts in hosts_by_value.items()
        }
        claims = Counter(name for old_names in had.values() for name in old_names)
        known = [name for name, its_purpose in earlier.purposes.items() if its_purpose == purpose]
        filled_values = {name: filled(name) for name in sorted(known)}
        by_filled_value = {value: name for name, value in reversed(filled_values.items()) if value}
        stem = examples[purpose, next(iter(hosts_by_value))].stem
        new_names = (name for name in _numbered(stem) if name not in taken)

        for value in sorted(hosts_by_value, key=lambda value: -len(hosts_by_value[value])):
            secret = examples[purpose, value]
            still_right = (
                name
                for name in had[value]
                if _is_still_right(secret, filled_values.get(name), claims[name])
            )
            name = next(still_right, None) or by_filled_value.get(value)
            if name is None and secret.is_key and known:
                name = known[0]
            names[purpose, value] = name or next(new_names)
            taken.add(names[purpose, value])
    return names


def _earlier_names(earlier: Record, purpose: str, hosts: list[str]) -> list[str]:
    records = (earlier.hosts[host] for host in hosts if host in earlier.hosts)
    counts = Counter(each.references[purpose] for each in records if purpose in each.references)
    return [name for name, _count in counts.most_common()]


def _is_still_right(secret: Secret, filled_value: str | None, claims: int) -> bool:
    return secret.is_filled_by(filled_value) if filled_value else claims == 1


def _numbered(stem: str) -> Iterator[str]:
    yield f"vault_{stem}"
    for number in itertools.count(2):
        yield f"vault_{stem}_{number}"
