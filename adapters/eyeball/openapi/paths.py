"""Where an operation's requests go. An argument fills its own place in the path, and no more."""

import glob
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote, urlsplit

from eyeball.openapi.document import Server
from eyeball.openapi.styles import Unsendable, encoded
from eyeball.providers.http import is_base_url
from eyeball_core.domain.names import LOOPBACK_HOSTS

_PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
_LEAVES_ITS_SEGMENT = re.compile(r"[/\\\x00-\x1f\x7f]|\A\s*+\.{0,2}\s*+(;|\Z)")


def check_base_url(url: object) -> None:
    if not (isinstance(url, str) and is_base_url(url)):
        raise ValueError("base_url must be an http or https URL with no user, query or fragment")


def server_url(servers: Sequence[Server] | None) -> str:
    """The first that is listed, with the defaults of its variables."""
    if not servers:
        raise ValueError("the document names no server: pass base_url")
    url = servers[0].url
    for name, variable in servers[0].variables.items():
        url = url.replace(f"{{{name}}}", str(variable.default))
    if "{" in url or not is_base_url(url):
        raise ValueError("its server is not a complete http or https URL: pass base_url")
    if urlsplit(url).scheme == "http" and urlsplit(url).hostname not in LOOPBACK_HOSTS:
        raise ValueError("its server would get credentials over plain http: pass base_url")
    return url


def segment_text(items: Sequence[str]) -> str:
    """Encoding a slash is not enough, as many servers decode a path before they route it."""
    if not items or any(_LEAVES_ITS_SEGMENT.search(unquote(item)) for item in items):
        raise Unsendable(
            "it is part of a path, so it must not be blank, . or .., or hold a slash or a "
            "control character"
        )
    return ",".join(map(encoded, items))


class Template:
    def __init__(self, path: str) -> None:
        self._path = path
        self.placeholders: list[str] = _PLACEHOLDER.findall(path)
        self._literals = _PLACEHOLDER.split(path)[::2]

    def check(self) -> None:
        if not self._path.startswith("/") or set("?#{}") & set("".join(self._literals)):
            raise ValueError("its path must start with /, and have no query or fragment")

    def filled(self, texts: Mapping[str, str]) -> str:
        first, *rest = (quote(text, safe="/%:@!$&'()*+,;=") for text in self._literals)
        filled = zip(self.placeholders, rest, strict=True)
        return first + "".join(texts[name] + literal for name, literal in filled)

    def is_outranked(self, path: str, others: Iterable["Template"]) -> bool:
        """Whether a server would route `path` elsewhere, as `/users/{id}` with an id of `all`."""
        spelt_out = self._spelt_out()
        return any(other._spelt_out() > spelt_out and other._matches(path) for other in others)

    def _spelt_out(self) -> int:
        return sum(map(len, self._literals))

    def _matches(self, path: str) -> bool:
        """Some servers route without regard to case."""
        if path.count("/") != self._path.count("/"):
            return False
        pattern = "?*".join(map(glob.escape, self._literals))
        return fnmatchcase(unquote(path).lower(), pattern.lower())
