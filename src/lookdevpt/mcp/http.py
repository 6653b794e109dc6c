"""The HTTP server as an object: started, stopped and given a new token from any thread."""

import asyncio
import errno
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Self

import uvicorn
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

from lookdevpt.engine.engine import Engine
from lookdevpt.engine.serving import ServerStatus
from lookdevpt.errors import LookDevError
from lookdevpt.mcp import protocol
from lookdevpt.mcp.backend import EngineBackend
from lookdevpt.mcp.endpoint import LOG_ENTRY, Endpoint
from lookdevpt.mcp.guard import Guard
from lookdevpt.mcp.running import Advertisement
from lookdevpt.mcp.service import Service
from lookdevpt.mcp.sessions import Sessions
from lookdevpt.mcp.traffic import LoggedRequest, Traffic
from lookdevpt.storage import describe_error

log = logging.getLogger(__name__)


class HttpServer:
    """Serves one engine on a thread of its own. Port 0 takes any free port.

    Its counters and last error go to the engine, whose diagnostics show them. The access mode is the engine's too.
    """

    def __init__(
        self, engine: Engine, *, port: int, token: str, session_idle_seconds: float = protocol.SESSION_IDLE_SECONDS
    ) -> None:
        self._engine = engine
        self._guard, self._token = Guard(token), token
        self._session_idle_seconds = session_idle_seconds
        self._lock = threading.RLock()
        self._run: _Run | None = None
        self._advertisement: Advertisement | None = None
        self._last_log: tuple[LoggedRequest, ...] = ()
        self.port = port

    @property
    def running(self) -> bool:
        return self._run is not None

    @property
    def endpoint(self) -> str:
        return protocol.endpoint_url(self.port)

    @property
    def log(self) -> tuple[LoggedRequest, ...]:
        """The latest requests, oldest first, refused ones included."""
        run = self._run
        return run.traffic.log if run else self._last_log

    def start(self, port: int | None = None) -> None:
        """Returns once clients can connect. A running server is restarted, on the new port if one is given."""
        with self._lock:
            self.stop()
            try:
                listener = _listen(self.port if port is None else port)
            except LookDevError as error:
                self._engine.report_server(ServerStatus(message="The MCP server did not start.", last_error=str(error)))
                raise
            self.port = listener.getsockname()[1]
            run = _Run(self._engine, self._guard, self.endpoint, self._session_idle_seconds)
            self._advertisement = Advertisement(self.port)
            self._advertise()  # First, so that whoever sees the port open also finds the record.
            try:
                run.start(listener)
            except BaseException:
                self._advertisement.withdraw()
                listener.close()
                raise
            self._run = run

    def stop(self) -> None:
        """Answers what is waiting, ends subscriptions with their result, and returns once the port is free."""
        with self._lock:
            if self._run is None or self._advertisement is None:
                return
            self._advertisement.withdraw()
            self._run.stop()
            self._last_log, methods = self._run.traffic.log, tuple(self._run.traffic.methods)
            self._run = None
            self._engine.report_server(ServerStatus(message="The MCP server is stopped.", recent_requests=methods))

    def set_token(self, token: str) -> None:
        """Locks out the old token at once: its subscriptions end and its waiting requests are never applied."""
        with self._lock:
            self._guard, self._token = Guard(token), token
            if self._run:
                self._advertise()
                self._run.replace_guard(self._guard)

    def _advertise(self) -> None:
        assert self._advertisement is not None
        try:
            self._advertisement.publish(self._token)
        except LookDevError as error:
            log.warning("`lookdevpt mcp` will not find this renderer. %s", error)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def check_port_is_free(port: int) -> None:
    """Binds without listening, so that no client takes this for the server."""
    with socket.socket() as probe, _naming_the_port(port):
        if os.name == "posix":  # As the real listener does. On Windows it would let a busy port pass.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((protocol.HOST, port))


def _listen(port: int) -> socket.socket:
    with _naming_the_port(port):
        listener = socket.create_server((protocol.HOST, port), backlog=2 * protocol.MAX_CONNECTIONS)
    # Accepted sockets inherit this. Without it, a body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _naming_the_port(port: int) -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise LookDevError(f"The MCP port must be 1 to 65535, not {port}.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause = "it is already in use, perhaps by another lookdevpt"
        else:
            cause = describe_error(error)
        raise LookDevError(f"Cannot serve MCP on port {port}: {cause}. Choose another with --mcp-port.") from error


class _Run:
    """What lives from one start to the next stop. Neither the SDK's transport nor uvicorn can run twice."""

    def __init__(self, engine: Engine, guard: Guard, url: str, session_idle_seconds: float) -> None:
        self._engine = engine
        self._status = ServerStatus(running=True, endpoint=url, message=f"The MCP server is listening at {url}.")
        self.traffic = Traffic(self._report)
        self._sessions = Sessions(session_idle_seconds, self._report)
        self._service = Service(EngineBackend(engine), on_subscriptions_change=self._report)
        self._service.server.middleware.append(_log_failures)
        # Not uvicorn's limit_concurrency: that also counts tasks that have answered, and so refuses a busy 60.
        self._endpoint = Endpoint(self._service.server, guard, self._sessions, self.traffic, self._connection_count)
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(
                self._endpoint,
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=10,  # Longer than clients keep theirs, so that they are the ones to close.
                timeout_graceful_shutdown=2,
            )
        )
        # It would log query strings, where a client may have put its token, to any handler that is added later.
        logging.getLogger("uvicorn.access").disabled = True

    def _connection_count(self) -> int:
        return len(self._uvicorn.server_state.connections)

    def start(self, listener: socket.socket) -> None:
        started: Future[asyncio.AbstractEventLoop] = Future()

        def serve() -> None:
            try:
                asyncio.run(self._serve(listener, started))
            except BaseException as error:
                if started.done():
                    raise
                started.set_exception(error)

        self._thread = threading.Thread(target=serve, name="lookdevpt-mcp", daemon=True)
        self._thread.start()
        self._loop = started.result()

    async def _serve(self, listener: socket.socket, started: Future[asyncio.AbstractEventLoop]) -> None:
        async with self._endpoint.running():
            self._uvicorn.config.load()
            self._report()
            started.set_result(asyncio.get_running_loop())
            await self._uvicorn.serve([listener])
            # A client that stopped reading must not keep its socket beyond the loop.
            for connection in list(self._uvicorn.server_state.connections):
                connection.transport.abort()
            await asyncio.sleep(0)

    def stop(self) -> None:
        def close() -> None:
            self._endpoint.closing = True
            self._dismiss_clients("The MCP server is stopping.")
            self._uvicorn.should_exit = True

        with suppress(RuntimeError):  # The loop has ended already.
            self._loop.call_soon_threadsafe(close)
        self._thread.join()

    def replace_guard(self, guard: Guard) -> None:
        def swap() -> None:
            self._endpoint.guard = guard
            self._dismiss_clients("The MCP token was replaced. Connect again with the new one.")

        self._call_on_loop(swap)

    def _call_on_loop(self, function: Callable[[], None]) -> None:
        async def call() -> None:
            function()

        asyncio.run_coroutine_threadsafe(call(), self._loop).result()

    def _dismiss_clients(self, reason: str) -> None:
        self._engine.withdraw_remote(reason)
        self._service.subscriptions.end_all()

    def _report(self) -> None:
        self._engine.report_server(
            replace(
                self._status,
                active_sessions=len(self._sessions),
                active_requests=self.traffic.active,
                active_subscriptions=len(self._service.subscriptions),
                recent_requests=tuple(self.traffic.methods),
            )
        )


async def _log_failures(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Tells the log of the failures that travel under status 200."""
    failed = True
    try:
        result = await call_next(ctx)
        failed = isinstance(result, dict) and bool(result.get("isError"))
        return result
    finally:
        if failed and ctx.request is not None and ctx.method != "subscriptions/listen":
            ctx.request.scope[LOG_ENTRY].failed = True
