"""What a caller holds: a request, its reply, and the approval that it may have to wait for."""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lookdevpt.engine.captures import Capture


def compact_json(value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    # A file name that is not valid Unicode holds lone surrogates, which no transport could encode.
    return text.encode(errors="replace").decode()


@dataclass(frozen=True)
class Reply:
    ok: bool
    message: str  # one or more sentences for people
    data: dict[str, Any]  # the tool's structured result
    captures: tuple[Capture, ...] = ()

    @classmethod
    def success(cls, message: str, data: Mapping[str, Any], captures: tuple[Capture, ...] = ()) -> "Reply":
        return cls(True, message, {"ok": True, "diagnostics": message, **data}, captures)

    @classmethod
    def failure(cls, message: str, data: Mapping[str, Any] | None = None) -> "Reply":
        return cls(False, message, {"ok": False, "diagnostics": message, **(data or {})})

    @cached_property
    def text(self) -> str:
        return compact_json(self.data)


class Request:
    """One call of a tool. Its future always resolves to a Reply, and cannot be cancelled: use `withdraw`."""

    def __init__(self, tool: str, arguments: Mapping[str, Any], withdraw: Callable[["Request"], bool]) -> None:
        self.tool = tool
        self.arguments = arguments
        self.progress = "Waiting for its turn"
        self.future: Future[Reply] = Future()
        self.future.set_running_or_notify_cancel()
        self._withdraw = withdraw

    @classmethod
    def answered(cls, tool: str, reply: Reply) -> "Request":
        request = cls(tool, {}, lambda _: False)
        request.future.set_result(reply)
        return request

    def result(self, timeout: float | None = None) -> Reply:
        return self.future.result(timeout)

    def withdraw(self) -> bool:
        """True if the request now never takes effect; False if it has, or was answered already."""
        return self._withdraw(self)


@dataclass(frozen=True)
class Difference:
    """One thing that a request would change. The values are JSON values."""

    setting: str
    old: Any
    new: Any


@dataclass(frozen=True)
class Approval:
    """A question for the person. If what a request would do changes, it is asked again under a new id."""

    id: int
    tool: str
    arguments: Mapping[str, Any]
    changes: tuple[Difference, ...]
