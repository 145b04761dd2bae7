"""Whether a Pydantic AI function that asks for a retry may have acted first."""

from inspect import CO_COROUTINE
from traceback import walk_tb

from eyeball_core.domain.errors import ToolError


def doubt_behind(retry: Exception, hosts_error: BaseException | None) -> BaseException | None:
    """The exception that the function was handling, which may be a timeout or a lost answer.

    `hosts_error` is the one that was being handled before the function was called.
    """
    cause = retry.__cause__ or retry.__context__
    if retry.__context__ is hosts_error and _raised_in_this_task(retry):
        cause = retry.__cause__
    had_no_effect = isinstance(cause, ToolError) and not cause.outcome_unknown
    return None if had_no_effect else cause


def _raised_in_this_task(error: Exception) -> bool:
    """Whether an async tool raised it itself, so that its context is still the one it began with.

    On its way out of a thread or a task, an exception's context is replaced by the host's error.
    """
    codes = [
        frame.f_code
        for frame, _ in walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(("pydantic_ai.", "eyeball."))
    ]
    return len(codes) == 1 and bool(codes[0].co_flags & CO_COROUTINE)
