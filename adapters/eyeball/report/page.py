from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from eyeball.report.chart import chart, span_name
from eyeball.report.markup import Content, tag
from eyeball.report.summary import OUTCOMES, Period, Summary
from eyeball_core.services.audit.results import Checkpoint

_LABELS = dict(zip(OUTCOMES, ("Succeeded", "Failed", "Cancelled", "In doubt", "Open"), strict=True))
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render(summary: Summary) -> str:
    totals = sum((tool.outcomes for tool in summary.tools.values()), Counter[str]())
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"Audit report: {summary.project}"),
        tag("style", files(__package__).joinpath("style.css").read_text()),
    )
    body = tag(
        "body",
        tag("p.note", f"Eyeball audit report, made {_time(summary.made_at)} UTC"),
        tag("h1", "Project ", tag("bdi", summary.project)),
        tag("p", _period(summary.period), _pruning(summary.pruned_before)),
        _verdict(summary),
        _outcomes(summary, totals),
        [_causes(summary), _tools(summary), _doubts(summary, totals["unknown"])]
        if totals
        else None,
    )
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    return f"<!doctype html>\n{page}\n"


def _period(period: Period) -> str:
    limits = (("from", period.since), ("before", period.until))
    given = " and ".join(f"{word} {_time(time)} UTC" for word, time in limits if time)
    return f"Executions created {given}." if given else "All the executions in the log."


def _pruning(before: datetime | None) -> str | None:
    if before is None:
        return None
    return f" The log is pruned: executions from before {_time(before)} UTC may be missing."


def _verdict(summary: Summary) -> Element:
    verdict = summary.verdict
    if verdict.findings:
        meaning = "The log is not as it was written, so the figures below may be wrong."
        if verdict.more_damage:
            meaning += " There is more damage than is listed here."
    elif verdict.more_damage:
        meaning = (
            "No damage was traced to this project's executions. But all projects share one log, "
            "and part of it is not as it was written, so the figures below may be wrong."
        )
    elif verdict.given:
        meaning = (
            f"Nothing up to position {verdict.given.position:,} has changed since the earlier "
            "checkpoint was taken, and what follows is consistent with it."
        )
    else:
        meaning = (
            "Every event matches the hash chain, and every record matches its events. No earlier "
            "checkpoint was given, so a cut tail or a wholly rewritten log would not show."
        )
    counted = f"{summary.events:,} events of this project"
    if verdict.unsealed:
        counted += ". The newest events are not sealed yet, and are left out."
    facts = {"Counted": counted, "Checkpoint": _checkpoint(verdict.checkpoint)}
    if verdict.given:
        facts["Checked against"] = _checkpoint(verdict.given)
    rows = (
        [tag("td", each.problem), tag("td", tag("code", each.place)), tag("td", each.message)]
        for each in verdict.findings
    )
    return tag(
        f"section.verdict.{'succeeded' if verdict.ok else 'failed'}",
        tag("h2", "The log verifies" if verdict.ok else "The log does not verify"),
        tag("p", meaning),
        tag("dl", ([tag("dt", name), tag("dd", value)] for name, value in facts.items())),
        _table("findings", ("Finding", "Where", "What"), rows) if verdict.findings else None,
    )


def _checkpoint(checkpoint: Checkpoint) -> Content:
    return [f"Position {checkpoint.position:,} ", tag("code", checkpoint.digest)]


def _outcomes(summary: Summary, totals: Counter[str]) -> Element:
    heading = tag("h2", "Outcomes over time")
    caveat = (
        None
        if summary.is_complete
        else tag("p.caveat", "Damaged executions are missing from these figures.")
    )
    if not totals:
        empty = tag("p", "There are no executions to count.")
        return tag("section", heading, empty if summary.is_complete else caveat)
    tiles = (
        tag(f"li.{name}", tag("b", f"{totals[name]:,}"), label) for name, label in _LABELS.items()
    )
    note = (
        f"Executions per {span_name(summary.span_minutes)}, by the time of their creation in UTC. "
        f"Of {totals.total():,} in all, {summary.replays:,} were asked for again under the same "
        "key, and answered from the record. One in doubt is not counted as failed or cancelled."
    )
    if summary.resolved:
        note += (
            f" Doubts that were resolved count as what they turned out to be: {summary.resolved:,} "
            f"in all, and {summary.resolved_by_a_person:,} of those on a person's word."
        )
    return tag(
        "section", heading, caveat, tag("ul.tiles", tiles), chart(summary), tag("p.note", note)
    )


def _causes(summary: Summary) -> Element:
    commonest = sorted(summary.causes.items(), key=lambda item: (-item[1].total(), item[0]))
    rows = (
        [
            tag("td", tag("code", code)),
            tag("td", tag("code", tool)),
            _number(outcomes["failed"]),
            _number(outcomes["unknown"]),
        ]
        for (code, tool), outcomes in commonest
    )
    table = _table("figures.causes", ("Error code", "Tool", "Failed", "In doubt"), rows)
    return tag("section", tag("h2", "Failures by cause"), table if commonest else tag("p", "None."))


def _tools(summary: Summary) -> Element:
    busiest = sorted(summary.tools.items(), key=lambda item: (-item[1].outcomes.total(), item[0]))
    rows: Iterable[Content] = (
        [
            tag("td", tag("code", name)),
            (_number(tool.outcomes[each]) for each in OUTCOMES),
            (tag("td", _duration(tool.percentile(percent))) for percent in (50, 95, 100)),
        ]
        for name, tool in busiest
    )
    headings = ("Tool", *_LABELS.values(), "Median", "95th pct.", "Slowest")
    note = "Latency runs from dispatch to outcome. Calls that were never dispatched have none."
    table = _table("figures", headings, rows)
    return tag("section", tag("h2", "Latency by tool"), table, tag("p.note", note))


def _doubts(summary: Summary, count: int) -> Element:
    meaning = (
        "These calls were dispatched and did not succeed, yet the provider may have acted. Nothing "
        "has resolved them yet. Only the provider's own records can settle them."
    )
    if count > len(summary.in_doubt):
        meaning += f" These are the latest {len(summary.in_doubt):,} of {count:,}."
    rows = (
        [
            tag("td", tag("code", each.execution_id)),
            tag("td", tag("code", each.tool)),
            tag("td", _time(each.created_at)),
            tag("td", tag("code", each.error.code if each.error else None)),
        ]
        for each in summary.in_doubt
    )
    heading = tag("h2", "Outcomes in doubt")
    if not count:
        return tag("section", heading, tag("p", "None: every finished call has a known outcome."))
    table = _table("doubts", ("Execution", "Tool", "Created, UTC", "Error code"), rows)
    advice = tag("p.note", "To read or resolve one, run ", tag("code", "eyeball console"), ".")
    return tag("section", heading, tag("p", meaning), table, advice)


def _number(number: int) -> Element:
    return tag("td" if number else "td.nil", f"{number:,}")


def _table(kind: str, headings: Sequence[str], rows: Iterable[Content]) -> Element:
    head = tag("thead", tag("tr", (tag("th", heading) for heading in headings)))
    body = tag("tbody", (tag("tr", row) for row in rows))
    return tag("div.scroll", tag(f"table.{kind}", head, body))


def _time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(" ", "seconds")[:19]


def _duration(ms: int | None) -> str:
    if ms is None:
        return "\N{EN DASH}"
    return f"{ms} ms" if ms < 1000 else f"{ms / 1000:,.1f} s"
