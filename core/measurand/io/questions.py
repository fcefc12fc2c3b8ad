"""Format a question: the cause of an ambiguity, and the options that select each reading."""

from collections.abc import Iterable, Mapping
from typing import Any

from measurand.errors import InputError, Message, WayOut

#: The options that select each reading, by the condition under which it is right.
type Answers = Mapping[str, Mapping[str, Any]]


def format_question(cause: str, answers: Answers) -> Message:
    parts: list[object] = [cause]
    for condition, options in answers.items():
        parts.append(f" If {condition}," if parts != [""] else f"If {condition},")
        for index, (name, value) in enumerate(options.items()):
            parts += " ", WayOut(name, value, verb="and" if index else "give")
        parts.append(".")
    return Message(*parts)


def build_question(cause: str, answers: Answers) -> InputError:
    return InputError(format_question(cause, answers))


def build_yes_no_question(cause: str, option: str, if_true: str, if_false: str) -> InputError:
    return build_question(cause, {if_true: {option: True}, if_false: {option: False}})


def build_choice_question(cause: str, option: str, conditions: Mapping[Any, str]) -> InputError:
    """Ask for the value of one option. ``conditions`` says when each value is right."""
    return build_question(cause, {text: {option: value} for value, text in conditions.items()})


def format_drop_or_keep(cause: str, names: list[str], role: str) -> Message:
    answers = {f"that is no {role}": {"drop": names}, "it is one": {"keep": names}}
    return format_question(cause, answers)


def raise_problems(problems: Iterable[str]) -> None:
    """Raise one error that reports all of ``problems``, if there are any."""
    if parts := [part for problem in problems for part in (" ", problem)]:
        raise InputError(*parts[1:])
