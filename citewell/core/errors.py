"""Errors meant for people: each message is one line that names the cause and the next step."""

import errno

_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class CitewellError(Exception):
    """Something failed that the user can put right."""


class UsageError(CitewellError):
    """The question, an option or the configuration is wrong."""


class StoreError(CitewellError):
    """The index cannot be read or written."""


class DamagedStoreError(StoreError):
    """What the index holds is not what was written to it."""


class NoDocumentError(CitewellError):
    """There is no such document, for this reader."""


class NoConversationError(CitewellError):
    def __init__(self) -> None:
        super().__init__("There is no such conversation. It may have been deleted in another window.")


class LeftOutError(CitewellError):
    """The file is not one that Citewell reads. The message follows "Skipped, as"."""


class TooLargeError(CitewellError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"it is larger than the limit of {limit // 2**20} MB; split it or ignore it")


class UnknownNameError(CitewellError):
    """There is no such table or column, for this reader."""


class ModelError(CitewellError):
    """A model could not be loaded or reached."""


class UnusableReplyError(ModelError):
    """A chat model replied, but not with what was asked for."""


class RetryLaterError(ModelError):
    """A server that a job needs is busy or down. `seconds` is how long it asked to be left alone, if it said."""

    def __init__(self, message: str, is_rate_limit: bool = False, seconds: float | None = None) -> None:
        super().__init__(message)
        self.is_rate_limit = is_rate_limit
        self.seconds = seconds


class RejectedInputError(ModelError):
    """A model's server refused what it was sent, and may well accept other input."""


class AccessDeniedError(CitewellError):
    """A source refused the credentials it was given."""


# Opens the error text of a tool whose credentials were refused, as MCP has no code for that.
DENIED = "Access denied: "


class GraphUnavailableError(CitewellError):
    """The graph engine cannot be used; search goes on without it."""


def innermost(error: BaseException) -> BaseException:
    """The first error within those of nested task groups."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def one_line(error: BaseException | str, limit: int = 400) -> str:
    """The innermost cause of an error, on one line of bounded length."""
    error = error if isinstance(error, str) else innermost(error)
    text = " ".join(str(error).split()) or type(error).__name__
    return text if len(text) <= limit else text[: limit - 1] + "…"


def explained(error: Exception) -> str:
    """Any failure as one line for a person."""
    if isinstance(error, CitewellError):
        return one_line(error, 800)
    if isinstance(cause := innermost(error), CitewellError):
        return one_line(cause, 800)
    if isinstance(cause, OSError) and cause.errno in _UNWRITABLE:
        what = cause.filename or "the output, or a file"
        return f"Cannot write {what}: {cause.strerror}. Put that right, and run the command again."
    advice = "Set CITEWELL_DEBUG=1 for details to report, or look for damage with `citewell doctor`."
    return f"unexpected {type(error).__name__}: {one_line(error)}. {advice}"
