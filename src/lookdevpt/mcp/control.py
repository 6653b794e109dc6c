"""The HTTP server joined to the person's saved settings."""

from dataclasses import replace
from typing import Any

from lookdevpt.engine.engine import Engine
from lookdevpt.engine.settings import (
    PORT_RANGE,
    TIMEOUT_RANGE,
    AccessMode,
    ServerSettings,
    load_settings,
    regenerate_token,
    save_settings,
)
from lookdevpt.errors import LookDevError
from lookdevpt.mcp.http import HttpServer


class ConfiguredServer(HttpServer):
    """Is the `ServerControl` that the editor is given."""

    def __init__(self, engine: Engine, settings: ServerSettings) -> None:
        super().__init__(engine, port=settings.port, token=settings.token)
        self._adopt(settings)

    def configure(
        self,
        *,
        port: int | None = None,
        access_mode: AccessMode | None = None,
        request_timeout_seconds: int | None = None,
    ) -> None:
        _check("The port", port, PORT_RANGE)
        _check("The request timeout", request_timeout_seconds, TIMEOUT_RANGE)
        given = {"port": port, "access_mode": access_mode, "request_timeout_seconds": request_timeout_seconds}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        self._adopt(replace(self.settings, **changes))
        try:
            save_settings(replace(load_settings(), **changes))
        finally:  # on a full disk the change still holds for this run
            if port is not None and port != self.port:
                self.port = port
                if self.running:
                    self.start()

    def regenerate_token(self) -> None:
        self._adopt(replace(self.settings, token=regenerate_token().token))
        self.set_token(self.settings.token)

    def _adopt(self, settings: ServerSettings) -> None:
        self.settings = settings
        self._engine.set_access(settings.access_mode, settings.request_timeout_seconds)


def _check(name: str, value: int | None, limits: tuple[int, int]) -> None:
    if value is not None and not limits[0] <= value <= limits[1]:
        raise LookDevError(f"{name} must be from {limits[0]} to {limits[1]}, not {value}.")
