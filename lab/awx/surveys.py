"""What AWX demands of a survey, and of the answers to one."""

from __future__ import annotations

from collections.abc import Mapping

from .errors import require
from .kinds import Json

_TEXTS = ("text", "textarea", "password")
_CHOICES = ("multiplechoice", "multiselect")
_TYPE_OF_DEFAULT: dict[str, tuple[type, ...]] = {
    **dict.fromkeys((*_TEXTS, *_CHOICES), (str,)),
    "integer": (int,),
    "float": (int, float),
}


def check_survey(survey: Json) -> None:
    _require_types(survey, {"name": str, "description": str, "spec": list})
    require(survey["spec"], "The survey has no question.")
    for question in survey["spec"]:
        _check_question(question)
    variables = [question["variable"] for question in survey["spec"]]
    require(len(set(variables)) == len(variables), "Two questions set one variable.")


def _require_types(item: object, types: Mapping[str, type]) -> None:
    for key, wanted in types.items():
        is_right = isinstance(item, dict) and isinstance(item.get(key), wanted)
        require(is_right, f"{key} is missing, or is no {wanted.__name__}.")


def _check_question(question: Json) -> None:
    _require_types(question, {"type": str, "question_name": str, "variable": str, "required": bool})
    kind = question["type"]
    require(kind in _TYPE_OF_DEFAULT, f"{kind} is not a type of question.")
    for bound in ("min", "max"):
        require(isinstance(question.get(bound), int | None), f"{bound} is no integer.")
    require(kind not in _CHOICES or "choices" in question, "The question has no choices.")

    default = question.get("default", "")
    if default == "":
        return
    require(isinstance(default, _TYPE_OF_DEFAULT[kind]), "The default has the wrong type.")
    require(not str(default).startswith("$encrypted$"), "The default is a reserved word.")
    if kind in _CHOICES:
        chosen = default.splitlines()
        require(kind == "multiselect" or len(chosen) == 1, "The question has several defaults.")
        require(set(chosen) <= set(_choices(question)), "The default is not among the choices.")


def _choices(question: Json) -> list[str]:
    choices = question["choices"]
    return choices.splitlines() if isinstance(choices, str) else list(choices)


def accepted_answers(survey: Json, given: Json) -> Json:
    """Return the defaults and the answers. Any other variable is dropped."""
    answers = {}
    for question in survey.get("spec", ()):
        variable = question["variable"]
        if variable in given:
            require(_is_valid(given[variable], question), f"The answer for {variable} is wrong.")
            answers[variable] = given[variable]
            continue
        require(not question["required"], f"{variable} needs an answer.")
        if "default" in question and _is_valid(question["default"], question):
            answers[variable] = question["default"]
    return answers


def _is_valid(answer: object, question: Json) -> bool:
    kind = question["type"]
    if kind == "multiplechoice":
        return answer in _choices(question)
    if kind == "multiselect":
        return isinstance(answer, list) and set(answer) <= set(_choices(question))
    if type(answer) not in _TYPE_OF_DEFAULT[kind] or not isinstance(answer, str | int | float):
        return False
    size = len(answer) if isinstance(answer, str) else answer
    lowest, highest = question.get("min"), question.get("max")
    return (lowest is None or size >= lowest) and (highest is None or size <= highest)
