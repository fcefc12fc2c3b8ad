"""Follow the advice in an error, as a user would."""

import pytest

import measurand as ms


def list_answers(error):
    """Return the options of each reading that an error offers."""
    answers = []
    for remedy in error.ways_out:
        if remedy.verb != "and":
            answers.append({})
        answers[-1][remedy.option] = remedy.value
    return answers


def get_answers(read, path, **options):
    with pytest.raises(ms.InputError) as error_info:
        read(path, **options)
    return list_answers(error_info.value)


def follow_advice(read, path, depth=3, **options):
    """Yield the options and the result at the end of each chain of advice."""
    try:
        result = read(path, **options)
    except ms.InputError as error:
        for answer in list_answers(error) if depth else ():
            if ... not in answer.values():
                merged = {
                    name: [*options.get(name, ()), *value] if name in ("drop", "keep") else value
                    for name, value in answer.items()
                }
                yield from follow_advice(read, path, depth - 1, **options | merged)
    else:
        yield options, result
