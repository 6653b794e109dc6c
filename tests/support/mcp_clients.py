"""The official Python client, connected as a user would connect it."""

import os
import sys
from contextlib import asynccontextmanager

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.mcp_wire import TOKEN


@asynccontextmanager
async def http_client(url, mode="auto", token=TOKEN):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=300, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def stdio_client(*flags, mode="auto"):
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "lookdevpt", "mcp", *flags], env=dict(os.environ)
    )
    return Client(command, mode=mode)


async def until(condition):
    with anyio.fail_after(60):
        while not (value := condition()):
            await anyio.sleep(0.005)
    return value
