"""The server: on loopback, under a secret path, for the app's own page alone."""

import secrets
import socket
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvicorn
from shiny import App
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from beamstep.app.layout import page
from beamstep.app.session import run_session
from beamstep.app.sources import MOST_BYTES, Source

_HOST = "127.0.0.1"
_HEADERS = {
    # The page loads nothing from elsewhere, and no other can frame it.
    # Shiny has inline scripts and styles, and uses eval.
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # the address holds the secret
    "X-Content-Type-Options": "nosniff",
}


def serve(file: Path | None, port: int, opens_browser: bool) -> None:
    source, secret = Source.of_path(file) if file else None, secrets.token_urlsafe(24)
    with socket.create_server((_HOST, port)) as listener, suppress(KeyboardInterrupt):
        app = Starlette(
            routes=[Mount(f"/{secret}", App(page(), partial(run_session, source)))],
            middleware=[
                Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"]),
                Middleware(_SameOrigin),
            ],
            max_body_size=MOST_BYTES,
        )
        address = f"http://{_HOST}:{listener.getsockname()[1]}/{secret}/"
        print(f"beamstep is at {address}\nPress Ctrl-C to stop it.", flush=True)
        if opens_browser:
            webbrowser.open(address)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run(
            [listener]
        )


class _SameOrigin:
    """Starlette has no check of a websocket's origin, and its CORS lets simple requests run."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        if headers.get("origin") not in (None, f"http://{headers['host']}"):
            is_page = scope["type"] == "http"
            refusal = PlainTextResponse("Another origin", 403) if is_page else WebSocketClose(1008)
            return await refusal(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self.app(scope, receive, send_with_headers)
