"""Escape users' text, so that a terminal, an HTML page or a plot displays it literally."""

import re

from measurand.errors import Message

_UNSAFE_CHARACTERS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029"  # control characters and line separators
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # bidirectional controls
    r"\ud800-\udfff\ufdd0-\ufdef"  # surrogates and noncharacters
    + "".join(rf"\U{plane:04x}fffe\U{plane:04x}ffff" for plane in range(17))
    + "]"
)


def escape_text(text: object) -> str:
    """Escape the characters that control a terminal, reorder text or are invalid in XML or UTF-8.

    The function is idempotent, and a `Message` keeps its parts.
    """
    if isinstance(text, Message):
        return Message(
            *(escape_text(part) if isinstance(part, str) else part for part in text.parts)
        )
    return _UNSAFE_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text))
