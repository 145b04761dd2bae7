"""Commands that the output suggests."""

import shlex

import click


def command(words: str, *, project: str | None = None, **options: str | None) -> str:
    """It repeats this command's --app and --project, so that it can be pasted as it is."""
    context = click.get_current_context(silent=True)
    current = context.params if context else {}
    options |= {"app": current.get("app"), "project": project or current.get("project")}
    given = [f"--{name} {shlex.quote(value)}" for name, value in options.items() if value]
    return f"`{' '.join(['eyeball', words, *given])}`"
