"""Messages for the person at the terminal. They go to stderr, because stdout may be carrying MCP."""

import logging
import sys
from contextlib import suppress


def printable(text: str) -> str:
    """Spells out control characters, so that a name from a file or a client cannot redraw the terminal."""
    return "".join(each if each.isprintable() or each in "\u3000\u00a0" else ascii(each)[1:-1] for each in text)


def say(message: str) -> None:
    with suppress(OSError):  # a closed terminal must not keep unsaved work from being written
        print("lookdevpt:", "\n  ".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


class _SayingHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


_HANDLER = _SayingHandler()


def show_log() -> None:
    logger = logging.getLogger("lookdevpt")
    logger.setLevel(logging.INFO)
    logger.addHandler(_HANDLER)
