"""Gives a call its number: how many identical calls the model has seen the outcome of.

An answer that looks like a success proves nothing, since a host or a hook may have written it for
a call that was cut off or that raised. An answer counts only if it carries our stamp, is one of our
own messages, or shows the recorded output.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple, TypeAlias

from eyeball.agents.keys import Call, as_label
from eyeball.agents.outputs import recordable
from eyeball.agents.results import as_text, mentions_success, states_an_outcome
from eyeball_core.domain.copying import plain
from eyeball_core.domain.execution import Execution, Status

UNSEEN = object()
"""The content of an answer that the framework does not show us."""


class Stamp(NamedTuple):
    """Says which call's outcome an answer gives. After a reviewer's edit, history shows another."""

    digest: str
    repeat: int


class Answer(NamedTuple):
    call_id: str
    content: object
    stamp: Stamp | None = None


Step: TypeAlias = Sequence[Call] | Answer
"""The calls of one reply, or one answer."""
History: TypeAlias = Sequence[Step]
"""Oldest first."""


def holders_needed(call: Call, history: History) -> int:
    """`repeat_of` needs the executions that hold the keys of this many numbers, from 0 up."""
    calls = (each for step in history if not isinstance(step, Answer) for each in step)
    ids = [each.id for each in calls if call.is_identical_to(each)]
    answers = (step for step in history if isinstance(step, Answer))
    return len(ids) if any(each.call_id in ids and not each.stamp for each in answers) else 0


def repeat_of(call: Call, history: History, holders: Mapping[int, Execution | None]) -> int:
    """The lowest number that neither has a known outcome nor is taken within the call's reply.

    A failure keeps its number, and the next call takes its key over. If it moved on, a rerun could
    succeed under the failure's number after the first run had succeeded under the next.
    """
    known: set[int] = set()
    unanswered: dict[str, int] = {}
    own_number = None
    for step in history:
        if isinstance(step, Answer):
            number = unanswered.pop(step.call_id, None)
            if step.stamp:
                if step.stamp.digest == call.digest:
                    known.add(step.stamp.repeat)
            elif number is not None and _is_outcome(step, holders.get(number)):
                known.add(number)
            continue
        free = _numbers_not_in(known)
        for each in step:
            unanswered.pop(each.id, None)  # Some servers use the same ids in every reply.
            if call.is_identical_to(each):
                unanswered[each.id] = next(free)
            if each.id == call.id:
                own_number = unanswered.get(each.id)
    return next(_numbers_not_in(known)) if own_number is None else own_number


def _numbers_not_in(known: set[int]) -> Iterator[int]:
    return (number for number in count() if number not in known)


def _is_outcome(answer: Answer, holder: Execution | None) -> bool:
    """Whether it told the model that the call took effect, or that a person stopped it."""
    if holder is None:
        return False
    content = answer.content
    if content is UNSEEN:  # A call that needed approval was answered with a notice.
        return _got_the_output(answer, holder) and not holder.approval
    text = content if isinstance(content, str) else as_text(recordable(content))
    if holder.execution_id in text and (
        states_an_outcome(text) or (holder.happened and mentions_success(text))
    ):
        return True
    return _got_the_output(answer, holder) and _shows(text, plain(holder.output))


def _got_the_output(answer: Answer, holder: Execution) -> bool:
    """Whether the answer is to the very call that started this execution, and that succeeded."""
    started_it = holder.labels.get("call_id") == as_label(answer.call_id)
    return started_it and holder.status is Status.SUCCEEDED


def _shows(text: str, output: object) -> bool:
    if isinstance(output, dict) and output.get("kind") == "tool-return":  # Pydantic AI's wrapper
        output = output.get("return_value")
    if text in (str(output), as_text(output)):
        return True
    # An object may be shown as its repr, which has the same names and values as its JSON.
    words = list(_words(output)) if isinstance(output, dict | list) else []
    lowered = text.lower()
    return len(words) > 1 and all(word in lowered for word in words)


def _words(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [[name, member] for name, member in value.items() if member is not None]
    if isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif value is not None:
        yield from re.findall(r"\w+", str(value).lower())
