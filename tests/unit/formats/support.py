"""What the tests of the file formats share."""

import copy
import os

from hypothesis import HealthCheck, settings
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
    kind = rng.randrange(3) if depth else 0
    if kind == 1:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return random_mapping(rng, depth - 1) if kind else rng.choice(SCALARS)


def random_mapping(rng, depth=2):
    return {key: random_value(rng, depth) for key in rng.sample(KEYS, rng.randrange(4))}


def mutated(rng, data):
    """A copy with some values changed, added and removed, at any depth."""
    data = copy.deepcopy(data)
    if not isinstance(data, (dict, list)):
        return data
    for place in reversed(list(data) if isinstance(data, dict) else range(len(data))):
        action = rng.randrange(6)
        if action:
            data[place] = random_value(rng) if action == 1 else mutated(rng, data[place])
        else:
            del data[place]
    if rng.randrange(3) == 0:
        if isinstance(data, dict):
            data[rng.choice(KEYS)] = random_value(rng)
        else:
            data.insert(rng.randint(0, len(data)), random_value(rng))
    return data


def damaged(sample):
    """The sample with punctuation dropped in and stretches cut out."""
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
