"""Gmail's search syntax. What it does not imitate is refused, so that no test passes by chance."""

import re
from collections.abc import Callable, Collection
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from eyeball.testing.sandbox.records import Mail
from eyeball.testing.sandbox.standin import Refused
from eyeball_core.services.runtime.logs import log


class Candidate(NamedTuple):
    mail: Mail
    labels: Collection[str]
    """Their names."""
    at: datetime


Test = Callable[[Candidate], bool]

_TERM = re.compile(r'(-?)(?:\{(.*?)\}|(?:([A-Za-z]\w*):(?=[^\s/]))?(?:"([^"]*)"|(\S+)))')
_FIELDS: dict[str, Callable[[Mail], str]] = {
    "": lambda mail: f"{mail.subject} {mail.body}",
    "from": lambda mail: mail.sender,
    "to": lambda mail: " ".join(mail.to),
    "cc": lambda mail: " ".join(mail.cc),
    "bcc": lambda mail: " ".join(mail.bcc),
    "subject": lambda mail: mail.subject,
}
_STATES = ("unread", "starred", "important", "sent", "draft")
_OUT_OF_SIGHT = ("anywhere", "archive", "snoozed", "spam", "trash")
"""Places that the stand-in lacks, or leaves out before it searches."""
_PACIFIC_STANDARD_TIME = timezone(timedelta(hours=-8))
_DAYS = {"d": 1, "m": 30, "y": 365}


def parse_search(query: str, now: datetime) -> Test:
    groups = _groups(query, now)
    return lambda each: all(any(test(each) for test in group) for group in groups)


def _groups(query: str, now: datetime) -> list[list[Test]]:
    """A mail must pass one test of each group."""
    groups, joins = list[list[Test]](), False
    for match in _TERM.finditer(query):
        if match[0] in ("OR", "AND"):
            joins = match[0] == "OR" and bool(groups)
            continue
        if not joins:
            groups.append([])
        groups[-1].append(_term(match, now))
        joins = False
    return groups


def _term(match: re.Match[str], now: datetime) -> Test:
    minus, either, operator, phrase, word = match.groups("")
    if word.startswith("(") or word == "AROUND":
        raise _unsupported("parentheses or AROUND")
    if either:
        tests = [test for group in _groups(either, now) for test in group]
    else:
        tests = [_condition(operator.lower(), _words(phrase or word), now, negated=bool(minus))]
    return lambda each: any(test(each) for test in tests) != bool(minus)


def _condition(operator: str, value: str, now: datetime, *, negated: bool) -> Test:
    match operator:
        case _ if field := _FIELDS.get(operator):
            return lambda each: value in _words(field(each.mail))
        case "has" if value == "attachment":
            return lambda each: bool(each.mail.attachments)
        case "is" if value == "read":
            return lambda each: not _has_label(each, "unread")
        case "is" if value in _STATES:
            return lambda each: _has_label(each, value)
        case "in" | "label" if value not in _OUT_OF_SIGHT or (
            negated and value in ("spam", "trash")
        ):
            return lambda each: _has_label(each, "draft" if value == "drafts" else value)
        case "after" | "newer" | "newer_than":
            start = _time(value, now, is_age=operator == "newer_than")
            return lambda each: each.at.timestamp() > start
        case "before" | "older" | "older_than":
            end = _time(value, now, is_age=operator == "older_than")
            return lambda each: each.at.timestamp() < end
    raise _unsupported(f"this use of {operator}:")


def _time(value: str, now: datetime, *, is_age: bool) -> float:
    """In Unix time. A date means its midnight in California."""
    if is_age:
        if age := re.fullmatch(r"(\d{1,4})([dmy])", value):
            return now.timestamp() - int(age[1]) * _DAYS[age[2]] * 86_400
    elif value.isdecimal():
        return int(value)
    elif date := re.fullmatch(r"(\d{4}) (\d\d?) (\d\d?)", value):
        year, month, day = map(int, date.groups())
        return datetime(year, month, day, tzinfo=_PACIFIC_STANDARD_TIME).timestamp()
    raise _unsupported("this way to write a time")


def _has_label(each: Candidate, name: str) -> bool:
    return name in map(_words, each.labels)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _unsupported(what: str) -> Refused:
    message = f"The sandbox does not support {what} in a Gmail search."
    log.warning("%s", message)  # The tool's error never repeats a provider's text.
    return Refused(400, "", message)
