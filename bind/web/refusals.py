"""A failure as the one sentence that a visitor reads."""

import errno
import logging
from collections.abc import Mapping
from typing import Any

import pydantic

from bind.errors import InputError

DISK_FULL = "The server's disk is full. Your work is still here: try again later."
log = logging.getLogger(__name__)


def is_disk_full(error: BaseException | None) -> bool:
    """Also where it is the cause of another error."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    return error is not None and is_disk_full(error.__cause__ or error.__context__)


def in_plain_words(error: Exception) -> str:
    if is_disk_full(error):
        log.error("The disk is full: %s", error)
        return DISK_FULL
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, pydantic.ValidationError):
        return _refusal(error.errors()[0])
    log.error("A request failed", exc_info=error)
    return "Something went wrong on the server. Please try again."


def _refusal(fault: Mapping[str, Any]) -> str:
    """A request's lists are named for what they hold, such as `examples` or `photos`."""
    field = next((part for part in reversed(fault["loc"]) if isinstance(part, str)), "request")
    limits = fault.get("ctx", {})
    if fault["type"] == "too_long" and limits["field_type"] != "Tuple":
        return f"That is {len(fault['input']):,} {field}, and the page takes {limits['max_length']:,} at a time."
    if fault["type"] == "string_too_long":
        what = "A name" if field == "name" else "That text"
        return f"{what} has {len(fault['input']):,} characters, and the page takes {limits['max_length']:,}."
    if fault["type"] == "too_short":
        return f"There are no {field} yet."
    if isinstance(limits.get("error"), InputError):
        return str(limits["error"])
    return f"The server cannot use what was sent as “{field}”. Please reload the page and try again."
