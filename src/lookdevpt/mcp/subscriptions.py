"""`subscriptions/listen`: an acknowledgement, then updates until the client leaves or the server ends it."""

from collections.abc import Callable
from typing import Any

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.server.subscriptions import SUBSCRIPTION_ID_META_KEY

from lookdevpt.mcp.backend import Backend
from lookdevpt.mcp.protocol import MAX_SUBSCRIPTIONS
from lookdevpt.mcp.resources import FIXED


class Subscriptions:
    """Stands in for the SDK's handler, which acknowledges unknown URIs and queues every event for a slow reader."""

    def __init__(self, backend: Backend, on_change: Callable[[], None]) -> None:
        self._backend = backend
        self._on_change = on_change
        self._open: set[anyio.CancelScope] = set()

    def __len__(self) -> int:
        return len(self._open)

    def end_all(self) -> None:
        """Each stream sends its final result and closes."""
        for scope in self._open:
            scope.cancel()

    async def listen(
        self, ctx: ServerRequestContext[Any, Any], params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        if len(self) >= MAX_SUBSCRIPTIONS:
            text = f"{MAX_SUBSCRIPTIONS} subscriptions are open, which is the limit. One can name many resources."
            raise MCPError(types.INTERNAL_ERROR, text)
        uris = [uri for uri in dict.fromkeys(params.notifications.resource_subscriptions or ()) if uri in FIXED]
        meta: dict[str, Any] = {SUBSCRIPTION_ID_META_KEY: ctx.request_id}
        with anyio.CancelScope() as scope:
            self._open.add(scope)
            self._on_change()
            try:
                await self._stream(ctx, uris, meta)
            finally:
                self._open.remove(scope)
                self._on_change()
        return types.SubscriptionsListenResult(_meta=meta)

    async def _stream(self, ctx: ServerRequestContext[Any, Any], uris: list[str], meta: dict[str, Any]) -> None:
        accepted = types.SubscriptionFilter(resource_subscriptions=uris or None)
        # Subscribed before the acknowledgement, so that no change after it can be missed.
        async with self._backend.updates(uris) as updates:
            await ctx.session.send_notification(
                types.SubscriptionsAcknowledgedNotification(
                    params=types.SubscriptionsAcknowledgedNotificationParams(notifications=accepted, _meta=meta)
                ),
                related_request_id=ctx.request_id,
            )
            async for uri in updates:
                await ctx.session.send_notification(
                    types.ResourceUpdatedNotification(
                        params=types.ResourceUpdatedNotificationParams(uri=uri, _meta=meta)
                    ),
                    related_request_id=ctx.request_id,
                )
