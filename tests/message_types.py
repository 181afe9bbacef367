"""Checking a message between controller and node against its type, as JSON carries it."""

import types
from functools import cache
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from ansible_collections.nodemend.k8s.plugins.module_utils._protocol.observation import Observation
from ansible_collections.nodemend.k8s.plugins.module_utils._protocol.questions import ANSWER_TYPES

_fields_of = cache(get_type_hints)


def assert_fits(message, expected):
    found = mismatches(message, expected)
    assert not found, found


def assert_is_observation(observed, request):
    """Each answer must also be of the type that goes with its question."""
    assert_fits({**observed, "answers": []}, Observation)
    for question, answer in zip(request["questions"], observed["answers"], strict=True):
        assert_fits(answer, ANSWER_TYPES[question["type"]])


def mismatches(value, expected, place="message"):
    """Return a line for each missing key, unknown key and value of the wrong type."""
    origin = get_origin(expected)
    if expected in (Any, object):
        return []
    if is_typeddict(expected):
        return _of_typed_dict(value, expected, place)
    if origin in (Union, types.UnionType):
        options = get_args(expected)
        if value is not None:
            options = [option for option in options if option is not types.NoneType]
        attempts = [mismatches(value, option, place) for option in options]
        return min(attempts, key=len)
    if origin is Literal:
        return [] if value in get_args(expected) else [f"{place} is {value!r}"]

    accepted = (int, float) if expected is float else origin or expected
    if not isinstance(value, accepted) or (isinstance(value, bool) and expected is not bool):
        return [f"{place} is {value!r:.60}, not {expected}"]
    if origin is list:
        return _of_items(enumerate(value), get_args(expected)[0], place)
    if origin is dict:
        return _of_items(value.items(), get_args(expected)[1], place)
    return []


def _of_typed_dict(value, expected, place):
    if not isinstance(value, dict):
        return [f"{place} is {value!r:.60}, not {expected.__name__}"]
    fields = _fields_of(expected)
    found = [f"{place} lacks {key}" for key in sorted(expected.__required_keys__ - value.keys())]
    for key, item in value.items():
        if key in fields:
            found += mismatches(item, fields[key], f"{place}.{key}")
        else:
            found.append(f"{place} has the unknown key {key}")
    return found


def _of_items(items, expected, place):
    found = []
    for key, item in items:
        found += mismatches(item, expected, f"{place}[{key}]")
    return found
