"""Pairs the prompts of two runs of an eval, although prompts may have been added, moved or edited between them."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import count, product

from gate.model.sheet import Prompt, Sheet, split_prompt_number, with_prompt_number


def renumbered(sheet: Sheet, reference: Sheet) -> Sheet:
    """Give each prompt of `sheet` the number that it has in `reference`."""
    if not (sheet.prompts and reference.prompts):
        return sheet
    numbers: dict[str, dict[int, int]] = {}
    for model, prompts in sheet.prompts.items():
        known = reference.prompts.get(model, [])
        if len(sheet.prompts) == len(reference.prompts) == 1:  # two lone models are compared with each other
            (known,) = reference.prompts.values()
        numbers[model] = _pair(known, prompts)
    trials = []
    for row in sheet.trials:
        test, number = split_prompt_number(row.name)
        number = numbers.get(row.group, {}).get(number, number)
        trials.append(row._replace(name=with_prompt_number(test, number)))
    return replace(sheet, trials=trials)


def _pair(old: Sequence[Prompt], new: Sequence[Prompt]) -> dict[int, int]:
    """Map each new position to an old one, the most alike first. A prompt that is left over gets a new number."""

    def distance(positions: tuple[int, int]) -> tuple[float, ...]:
        before, after = old[positions[0]], new[positions[1]]
        return (
            -_likeness(before.text, after.text),
            before.settings != after.settings,
            before.copy != after.copy,
            abs(positions[0] - positions[1]),
        )

    numbers = {position: old.index(prompt) for position, prompt in enumerate(new) if prompt in old}
    unpaired_old = [position for position in range(len(old)) if position not in numbers.values()]
    unpaired_new = [position for position in range(len(new)) if position not in numbers]
    for old_position, new_position in sorted(product(unpaired_old, unpaired_new), key=distance):
        if new_position not in numbers and old_position not in numbers.values():
            numbers[new_position] = old_position
    unused = count(len(old))
    return numbers | {position: next(unused) for position in unpaired_new if position not in numbers}


def _likeness(before: str, after: str) -> float:
    return SequenceMatcher(None, before.split(), after.split()).ratio()
