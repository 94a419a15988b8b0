"""Failures as data: a type to branch on, a message, and the next step."""

import difflib
import errno
import traceback
from collections.abc import Iterable
from enum import Enum
from typing import Any

from .hints import Hint


class Code(str, Enum):
    BAD_REQUEST = "BadRequest"
    BUSY = "Busy"
    CANCELLED = "Cancelled"
    CHANGED = "Changed"
    CONFLICT = "Conflict"
    CORRUPT = "Corrupt"
    DISK_FULL = "DiskFull"
    DROPPED = "Dropped"
    EXISTS = "Exists"
    EXPIRED = "Expired"
    FAILED = "Failed"
    FORBIDDEN = "Forbidden"
    IN_USE = "InUse"
    LEASED = "Leased"
    NO_AREA = "NoArea"
    NOT_FOUND = "NotFound"
    POLL_FAILED = "PollFailed"
    PYTHON_FAILED = "PythonFailed"
    RESTARTED = "Restarted"
    STEP_FAILED = "StepFailed"
    TOO_LARGE = "TooLarge"
    UNAUTHORIZED = "Unauthorized"
    UNAVAILABLE = "Unavailable"
    UNKNOWN_COMMAND = "UnknownCommand"
    UNSAVED = "Unsaved"
    UNSUPPORTED = "Unsupported"
    WRONG_TYPE = "WrongType"


class CommandError(Exception):
    """A failure that is sent to the caller. Without a hint, the client adds the usual one for the code."""

    def __init__(self, code: Code, message: str, hint: Hint = "", **details: Any) -> None:
        super().__init__(message)
        self.code, self.hint, self.details = code, hint, details

    @classmethod
    def read(cls, sent: dict[str, Any]) -> "CommandError":
        return cls(Code(sent["type"]), sent["message"], sent["hint"], **sent.get("details", {}))

    def to_json(self) -> dict[str, Any]:
        return {"type": self.code.value, "message": str(self), "hint": self.hint, "details": self.details}


_CODE_OF_ERRNO: dict[int | None, Code] = {
    errno.ENOSPC: Code.DISK_FULL,
    errno.EDQUOT: Code.DISK_FULL,
    errno.ENOENT: Code.NOT_FOUND,
    errno.EACCES: Code.FORBIDDEN,
    errno.EPERM: Code.FORBIDDEN,
    errno.EROFS: Code.FORBIDDEN,
}


def explain(error: Exception) -> CommandError:
    """Turn any exception into one that can be sent. The traceback of an unexpected one goes to the log."""
    if isinstance(error, CommandError):
        return error
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return CommandError(_CODE_OF_ERRNO.get(error.errno, Code.FAILED), f"{where}{error.strerror or error}")
    traceback.print_exception(error)
    return CommandError(Code.FAILED, f"{type(error).__name__}: {str(error).strip()}")


def closest(name: str, known: Iterable[str]) -> str:
    """The known name closest to a mistyped one, or nothing."""
    folded = {candidate.casefold(): candidate for candidate in known}
    close = difflib.get_close_matches(name.casefold()[:200], folded, n=1)
    return folded[close[0]] if close else ""


def nearest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A hint naming the known name closest to a mistyped one."""
    right = closest(name, known)
    return f'did you mean "{right}"?' if right else otherwise
