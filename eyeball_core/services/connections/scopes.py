"""The scopes that a grant covers, in the spelling that tools ask for."""

from functools import lru_cache
from urllib.parse import unquote

_GRAPH = "https://graph.microsoft.com/"
# Microsoft answers in any case, percent-encoded or not, with or without its prefix.
_COVERS = {
    "mail.read": [f"{_GRAPH}Mail.Read"],
    "mail.send": [f"{_GRAPH}Mail.Send"],
    "mail.readwrite": [f"{_GRAPH}Mail.ReadWrite", f"{_GRAPH}Mail.Read"],
    "https://mail.google.com/": ["https://www.googleapis.com/auth/gmail.modify"],
}


@lru_cache(256)
def granted(listed: str) -> frozenset[str]:
    scopes = unquote(listed).replace(",", " ").split()
    covered = (_COVERS.get(scope.lower().removeprefix(_GRAPH), ()) for scope in scopes)
    return frozenset(scopes).union(*covered)
