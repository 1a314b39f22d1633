"""The one error for what the user can put right, and how any error is put to the user."""

import logging

_log = logging.getLogger(__name__)


class UserError(ValueError):
    """Its message names the cause and the remedy, and is shown as it is. Any other ValueError is a bug."""


def is_bug(error: BaseException) -> bool:
    """An OSError is the state of the user's disks, devices or network."""
    return not isinstance(error, UserError | OSError)


def explain(error: BaseException) -> str:
    """A bug is also logged."""
    if not is_bug(error):
        return str(error)
    _log.error("A bug", exc_info=error)
    return (
        f"This is a bug in voiceveil ({type(error).__name__}: {error}). "
        "Please report it, with the output of `voiceveil doctor --report`."
    )
