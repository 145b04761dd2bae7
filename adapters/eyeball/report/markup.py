"""Builds HTML from elements, so that a string can only ever become text."""

from collections.abc import Iterable
from typing import TypeAlias
from xml.etree.ElementTree import Element

Content: TypeAlias = "str | Element | Iterable[Content] | None"


def tag(name: str, *content: Content, **attributes: object) -> Element:
    """`name` may carry classes, as in `td.number`."""
    name, *classes = name.split(".")
    element = Element(name, {key.replace("_", "-"): str(v) for key, v in attributes.items()})
    if classes:
        element.set("class", " ".join(classes))
    _fill(element, content)
    return element


def _fill(element: Element, content: Content) -> None:
    if isinstance(content, Element):
        element.append(content)
    elif isinstance(content, str) and len(element):
        element[-1].tail = (element[-1].tail or "") + content
    elif isinstance(content, str):
        element.text = (element.text or "") + content
    else:
        for part in content or ():
            _fill(element, part)
