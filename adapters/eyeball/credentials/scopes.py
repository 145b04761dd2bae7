"""The scopes that a grant covers, in the spelling that tools ask for."""

from urllib.parse import unquote

_GRAPH = "https://graph.microsoft.com/"
# Microsoft answers in any case, percent-encoded or not, with or without its prefix.
_COVERS = {
    "mail.read": [f"{_GRAPH}Mail.Read"],
    "mail.send": [f"{_GRAPH}Mail.Send"],
    "mail.readwrite": [f"{_GRAPH}Mail.ReadWrite", f"{_GRAPH}Mail.Read"],
    "https://mail.google.com/": ["https://www.googleapis.com/auth/gmail.modify"],
}


def with_granted_scopes(values: dict[str, str]) -> dict[str, str]:
    if "scopes" not in values:
        return values
    scopes = unquote(values["scopes"]).replace(",", " ").split()
    covered = (_COVERS.get(scope.lower().removeprefix(_GRAPH), ()) for scope in scopes)
    return values | {"scopes": " ".join(sorted(set(scopes).union(*covered)))}
