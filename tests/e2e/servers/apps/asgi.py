"""An ASGI application. /events is a stream that never ends."""

import asyncio
from pathlib import Path


async def application(scope, receive, send):
    body = b"ok"
    match scope["path"]:
        case "/work":
            body = await asyncio.to_thread(Path("gate").read_bytes)
        case "/slow":
            await asyncio.sleep(0.5)
    await send({"type": "http.response.start", "status": 200})
    while scope["path"] == "/events":
        await send({"type": "http.response.body", "body": b"data: tick\n\n", "more_body": True})
        await asyncio.sleep(0.2)
    await send({"type": "http.response.body", "body": body})
