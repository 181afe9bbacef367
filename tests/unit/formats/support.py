"""What the tests of the file formats share."""

import copy
import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("FORMAT_EXAMPLES", "40")),
    suppress_health_check=list(HealthCheck),
)

KEYS = ["a", "b", "*", "host:5000", "no", "3.10", "é", "<<", ""]
SCALARS = [
    None,
    True,
    False,
    0,
    1,
    2.5,
    "",
    "x",
    "3.10",
    "yes",
    "a: b",
    "'\"\\",
    "l1\nl2\n",
    "\x85\u2028\x7f",
    "😀",
]


def random_value(rng, depth=2):
    kind = rng.choice(["scalar", "list", "mapping"]) if depth else "scalar"
    if kind == "list":
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == "mapping":
        return random_mapping(rng, depth - 1)
    return rng.choice(SCALARS)


def random_mapping(rng, depth=2):
    return {key: random_value(rng, depth) for key in rng.sample(KEYS, rng.randrange(4))}


def mutated(rng, data):
    """Return a copy with some values changed, added and removed, at any depth."""
    data = copy.deepcopy(data)
    if not isinstance(data, (dict, list)):
        return data
    places = list(data) if isinstance(data, dict) else range(len(data))
    for place in reversed(places):
        throw = rng.randrange(6)
        if throw == 0:
            del data[place]
        elif throw == 1:
            data[place] = random_value(rng)
        else:
            data[place] = mutated(rng, data[place])
    if rng.randrange(3) == 0:
        if isinstance(data, dict):
            data[rng.choice(KEYS)] = random_value(rng)
        else:
            data.insert(rng.randint(0, len(data)), random_value(rng))
    return data


def damaged(sample):
    """Return a strategy for the sample with punctuation dropped in and stretches cut out."""
    noise = st.sampled_from([*"\"'\\{}[]():,#-*&!|>%$;=`? \t\r\n\0é", "", "\\\n", "<<: ", "---\n"])
    cuts = st.lists(
        st.tuples(st.integers(0, len(sample)), st.integers(0, 4), noise), min_size=1, max_size=4
    )

    def damage(cuts):
        text = sample
        for start, length, insert in cuts:
            text = text[:start] + insert + text[start + length :]
        return text

    return cuts.map(damage)


def given_damaged(*strategies):
    """Make a property test of a function that returns whether its input was edited.

    Any one input may be refused, but an editor that refuses nearly all of them fails.
    """

    def decorate(try_edit):
        def test():
            outcomes = []

            @settings(seeded, max_examples=max(seeded.max_examples, 150))
            @given(st.tuples(*strategies))
            def try_example(arguments):
                outcomes.append(try_edit(*arguments))

            try_example()
            edited = outcomes.count(True)
            assert edited > len(outcomes) / 20, f"only {edited} of {len(outcomes)} were edited"

        return test

    return decorate
