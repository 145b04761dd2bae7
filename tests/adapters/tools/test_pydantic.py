"""Pydantic's models and `Field`, and the constraints of annotated-types."""

import dataclasses
import json
import logging
import pickle
import subprocess
import sys
import traceback
from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

import annotated_types as at
import pydantic
import pydantic.v1
import pytest
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import PydanticCustomError

from adapters.tools.calling import converted, engine, refusal, run, schema_of, taking
from eyeball import Attachment, ConfigurationError, EyeballError, Retry, ToolError, tool
from eyeball.agents import Toolbox


class Guest(BaseModel):
    """Who is coming."""

    name: str = Field(pattern=r"^\w+$", description="A first name.")
    phone: str | None = Field(None, alias="phoneNumber")


class Stay(BaseModel):
    model_config = ConfigDict(strict=True)

    guests: list[Guest] = Field(min_length=1)
    arrive: date
    leave: date
    breakfast: time = time(8)

    @pydantic.model_validator(mode="after")
    def in_order(self):
        if self.leave <= self.arrive:
            raise ValueError(f"{self.guests[0].name} must leave after arriving")
        return self


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    tricks: list[UUID] = []


STAY = {"guests": [{"name": "Zoë"}], "arrive": "2030-01-30", "leave": "2030-01-31"}
BACKWARDS = STAY | {"guests": [{"name": "SECRET"}], "leave": "2030-01-01"}


def test_a_model_is_a_parameter_and_a_result_by_its_own_rules():
    act = taking(Stay)
    stay = STAY | {"guests": [{"name": "Zoë", "phoneNumber": "1"}], "breakfast": "07:30:00"}
    assert run(act, {"value": stay}) == stay
    assert (act.got.guests[0].phone, act.got.leave) == ("1", date(2030, 1, 31))


def test_a_models_schema_is_written_in_place_with_all_that_it_says():
    schema = schema_of(taking(Stay))
    stay = schema["properties"]["value"]["properties"]
    assert stay["breakfast"] == {"type": "string", "format": "time", "default": "08:00:00"}
    guest = stay["guests"]["items"]
    assert guest["description"] == "Who is coming."
    name = {"type": "string", "pattern": r"^\w+$", "description": "A first name."}
    assert guest["properties"]["name"] == name
    assert "$" not in "".join(schema)
    assert "x-" not in json.dumps(schema)


def test_a_model_still_knows_which_fields_the_caller_set():
    def update(changes: list[Guest], pet: Cat = Cat(lives=1)):  # noqa: B008
        return [each.model_dump(exclude_unset=True) for each in (*changes, pet)]

    assert run(update, {"changes": [{"name": "Ana"}]}) == [{"name": "Ana"}, {"lives": 1}]


def test_models_nest_in_other_types_and_in_themselves_even_under_one_name():
    def node(leaf):
        class Node(BaseModel):
            value: leaf
            below: list["Node"] = []

        return Node

    @dataclasses.dataclass
    class Trees:
        numbers: node(int)
        days: dict[str, node(date)] | None

    numbers = {"value": 1, "below": [{"value": 2}]}
    days = {"value": "2030-01-30", "below": [{"value": "2030-01-31"}]}
    trees = converted(Trees, {"numbers": numbers, "days": {"a": days}})
    assert (trees.numbers.below[0].value, trees.days["a"].below[0].value.day) == (2, 31)
    wrong = {"numbers": numbers | {"below": [days]}, "days": None}
    assert refusal(taking(Trees), {"value": wrong}).startswith("input.value.numbers.below[0]")


def test_pydantic_chooses_among_models():
    assert converted(Cat | Dog, {"tricks": []}) == Dog()
    assert converted(Annotated[Cat | Dog, Field(discriminator="kind")], {"kind": "dog"}) == Dog()


@pytest.mark.parametrize(
    ("hint", "json", "output"),
    [
        (pydantic.HttpUrl, "https://example.com", "https://example.com/"),
        (pydantic.SecretStr, "SECRET", "**********"),
        (pydantic.NaiveDatetime, "2030-01-31T19:00:00", "2030-01-31T19:00:00"),
        (pydantic.RootModel[list[int]], [1], [1]),
        (pydantic.PositiveInt | None, 1, 1),
        (Annotated[str, pydantic.StringConstraints(strip_whitespace=True)], " a ", "a"),
        (Annotated[str, AfterValidator(lambda text: text + "!")], "a", "a!"),
    ],
)
def test_pydantics_own_types_travel_both_ways(hint, json, output):
    assert run(taking(hint), {"value": json}) == output


def test_a_pydantic_dataclass_shows_its_rules_and_runs_its_validators_once():
    @pydantic.dataclasses.dataclass
    class Table:
        note: Annotated[str, AfterValidator(lambda text: text + "!")] = Field(alias="the-note")
        seats: int = Field(2, gt=0)

    table = converted(Table, {"the-note": "a"})
    assert (table.note, table.seats) == ("a!", 2)
    seats = schema_of(taking(Table))["properties"]["value"]["properties"]["seats"]
    assert seats == {"type": "integer", "default": 2, "exclusiveMinimum": 0}
    message = refusal(taking(Table), {"value": {"the-note": "a", "seats": 0}})
    assert message == "input.value.seats: the value should be greater than 0."


@pytest.mark.parametrize("decorate", [dataclasses.dataclass, pydantic.dataclasses.dataclass])
def test_each_attempt_converts_the_input_once_and_no_edit_reaches_the_next(decorate):
    conversions, seen = [], []

    @decorate
    class Mail:
        to: list[str]

        def __post_init__(self):
            conversions.append(self)
            self.to.append("archive")

    def send(mails: list[Mail], sender: Annotated[str, Field(alias="from", default="shop")]):
        seen.append((len(conversions), sender, list(mails[0].to)))
        mails[0].to.clear()
        raise ToolError("provider_unavailable", "Busy.")

    input = {"mails": [{"to": ["ana"]}], "from": "Ben"}
    with engine(send, retry=Retry(attempts=2, first_delay=0)) as eyeball:
        failed = eyeball.tools.execute("shop.act", input, user_id="ana")
        assert eyeball.executions.input(failed.execution_id) == input
    assert seen == [(1, "Ben", ["ana", "archive"]), (2, "Ben", ["ana", "archive"])]


def test_a_model_that_overrides_model_dump_is_returned_in_its_own_way():
    class Discreet(Guest):
        def model_dump(self, **options):
            return super().model_dump(exclude={"phone"}, **options)

    assert run(lambda: Discreet(name="Ana", phoneNumber="1"), {}) == {"name": "Ana"}


def custom(text):
    raise PydanticCustomError("string_type", f"{text} is taken")


def broken(text):
    raise KeyError(text)


@pytest.mark.parametrize(
    ("hint", "json", "message"),
    [
        (Stay, BACKWARDS, ": the value was turned down by a validator."),
        (Stay, STAY | {"guests": [{"name": "SECRET!"}]}, ".guests[0].name: String should match"),
        (Stay, STAY | {"leave": "SECRET"}, ".leave: the value was turned down as date_"),
        (Cat, {"lives": "9"}, ".lives: the value must be an integer."),
        (Dog, {"tricks": ["SECRET"]}, ".tricks[0]: the value was turned down as uuid_parsing."),
        (Annotated[str, AfterValidator(custom)], "SECRET", ": the value was turned down by a"),
        (Annotated[str, AfterValidator(broken)], "SECRET", ": the value was turned down with Key"),
        (Annotated[int, Field(gt=0)], 0, ": the value is less than or equal to the minimum of 0."),
        (Annotated[list[int] | None, at.Len(1, 2)], [], ": the value has less than 1 item."),
        (Annotated[date, at.Lt(date(2030, 1, 1))], "2030-01-01", ": the value must be less than"),
        (Annotated[Decimal, at.Ge(0.01)], "0.009", ": the value must be at least 0.01."),
        (Annotated[Decimal, at.Gt(0)], "0", ": the value must be greater than 0."),
        (Annotated[Decimal, at.Le(1)], "1.01", ": the value must be at most 1."),
        (Annotated[Decimal, at.MultipleOf(0.05)], "0.07", ": the value must be a multiple of"),
        (list[at.LowerCase[str]], ["a", "SECRET"], "[1]: the value must pass islower."),
        (Annotated[time, at.Timezone(...)], "19:00", ": the value must have a UTC offset."),
    ],
)
def test_a_broken_rule_is_a_refusal_that_does_not_quote_the_value(hint, json, message):
    assert refusal(taking(hint), {"value": json}).startswith(f"input.value{message}")


@pytest.mark.parametrize(
    ("hint", "json"),
    [
        (Annotated[Decimal, at.Interval(ge=0.01, le=0.01)], "0.01"),
        (Annotated[float, at.MultipleOf(0.1), at.Unit("m")], 0.3),
        (Annotated[int | None, at.Gt(0)], None),
        (Annotated[str, at.Len(2, 2)], "ab"),
    ],
)
def test_a_value_at_the_edge_of_its_constraints_is_accepted(hint, json):
    assert run(taking(hint), {"value": json}) == json


def test_constraints_hold_under_a_given_schema_and_on_staged_files():
    two = taking(Annotated[str, at.Len(2, 2)])
    for text, end in (("a", "least"), ("abc", "most")):
        assert f"length of at {end} 2" in refusal(two, {"value": text}, input_schema={})
    files = taking(Annotated[list[Attachment], Field(max_length=1)])
    assert "more than 1 item" in refusal(files, {"value": [{"fileId": "file_1"}] * 2})


def test_a_validators_text_reaches_the_model_and_nobody_else(caplog):
    caplog.set_level(logging.DEBUG)
    call = {"id": "1", "function": {"name": "shop__act", "arguments": {"value": BACKWARDS}}}
    with engine(taking(Stay)) as eyeball:
        toolbox = Toolbox(eyeball, ["shop.act"], format="openai-chat")
        (told,) = toolbox.run([call], user_id="ana", conversation="c", turn=1)
        with pytest.raises(EyeballError) as raised:
            eyeball.tools.run("shop.act", {"value": BACKWARDS}, user_id="ana")
    assert "SECRET must leave after arriving" in json.loads(told["content"])["detail"]
    assert "SECRET" not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert b"SECRET" not in pickle.dumps(raised.value)


def test_a_validator_can_choose_a_public_message():
    def closed(day):
        raise ToolError("invalid_input", "We are closed then.")

    act = taking(Annotated[date, AfterValidator(closed)])
    assert refusal(act, {"value": "2030-01-31"}) == "We are closed then."


def test_a_model_that_does_not_fit_its_own_types_is_returned_without_a_warning(recwarn):
    assert run(lambda: Cat.model_construct(lives="SECRET"), {})["lives"] == "SECRET"
    assert not [each for each in recwarn if "SECRET" in str(each.message)]


def book(
    guest: str = Field(description="Who is coming.", examples=["Ana"]),
    seats: int | None = Field(2, ge=1),
    tags: list[str] = Field(default_factory=list),  # noqa: B008
    sender: Annotated[str, Field(alias="from", default="us")] = "shop",
    code: at.LowerCase[str] = "",
):
    tags.append("new")
    return [guest, seats, tags, sender, code]


def test_a_field_describes_constrains_and_renames_a_parameter():
    schema = schema_of(book)
    assert schema["required"] == ["guest"]
    assert schema["properties"] == {
        "guest": {"type": "string", "description": "Who is coming.", "examples": ["Ana"]},
        "seats": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}], "default": 2},
        "tags": {"type": "array", "items": {"type": "string"}},
        "from": {"type": "string", "default": "shop"},
        "code": {"type": "string", "default": ""},
    }
    assert run(book, {"guest": "Ana", "from": "Ben"})[3] == "Ben"


@pytest.mark.parametrize("options", [{}, {"input_schema": {"type": "object"}}])
def test_a_field_never_reaches_the_function_in_place_of_its_default(options):
    for _ in range(2):
        assert run(book, {"guest": "Ana"}, **options) == ["Ana", 2, ["new"], "shop", ""]
    assert "guest" in refusal(book, {}, **options)


def test_a_field_is_replaced_in_a_direct_call_and_in_a_plain_dataclass():
    direct = tool("shop.book")(book)
    assert direct("Ana", 4) == ["Ana", 4, ["new"], "shop", ""]
    with pytest.raises(TypeError, match="guest"):
        direct()

    @dataclasses.dataclass
    class Order:
        tags: list[str] = Field(default_factory=list)  # noqa: RUF009

    assert converted(Order, {}).tags == []


def test_a_default_factory_that_fails_leaves_no_doubt():
    with engine(taking(int, Field(default_factory=lambda: 1 // 0))) as eyeball:
        failed = eyeball.tools.execute("shop.act", {}, user_id="ana")
    assert (failed.status, failed.outcome_unknown) == ("failed", False)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (taking(int, pydantic.v1.Field(1)), "Pydantic 1"),
        (taking(int, Field(validation_alias=pydantic.AliasChoices("a", "b"))), "one string"),
        (taking(int, Field(default_factory=lambda data: 1)), "takes no arguments"),
        (taking(Annotated[datetime, at.Timezone("Europe/Oslo")]), "cannot be enforced"),
    ],
)
def test_a_rule_that_would_be_ignored_is_refused_at_definition(function, cause):
    with pytest.raises(ConfigurationError, match=cause):
        tool("shop.act")(function)


def test_neither_pydantic_nor_django_is_imported_before_the_host_imports_it():
    script = """if True:
        import dataclasses, sys, typing
        from eyeball import Eyeball, tool
        assert "docstring_parser" not in sys.modules
        @dataclasses.dataclass
        class Guest:
            name: typing.Annotated[str, "A name."] = ""
        @tool("shop.act")
        def act(guest: Guest | list[int]):
            return guest, {1}
        with Eyeball("memory://", tools=[act], environ={}) as eyeball:
            eyeball.tools.run("shop.act", {"guest": {}}, user_id="ana")
        assert not {"pydantic", "annotated_types", "django"} & {*sys.modules}
        import annotated_types
        @tool("shop.count")
        def count(n: typing.Annotated[int, annotated_types.Gt(0)]): ...
        assert "pydantic" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_key_gets_only_the_arguments_that_it_names_and_no_other_is_converted_again():
    checked, given = [], []

    def note(report):
        checked.append(report)
        return report

    def act(
        report: Annotated[str, AfterValidator(note)], day: Annotated[date, Field(alias="on")]
    ): ...

    def key(day):
        given.append(day)
        return day

    run(act, {"report": "long", "on": "2030-01-31"}, key=key)
    assert (checked, given) == (["long"], [date(2030, 1, 31)])
