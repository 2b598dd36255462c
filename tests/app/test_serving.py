"""Who may use the app. Every request here goes to the test's own server, on 127.0.0.1."""

from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


def ask(server, path, headers, method="GET"):
    """A path without a leading slash is under the secret."""
    address = urlsplit(server.address)
    assert address.hostname == "127.0.0.1"
    with closing(HTTPConnection(address.hostname, address.port, timeout=90)) as connection:
        connection.request(method, path if path[:1] == "/" else address.path + path, None, headers)
        return connection.getresponse()


@pytest.mark.parametrize(
    ("path", "headers", "accepted"), [("", {}, 200), ("websocket/", UPGRADE, 101)]
)
def test_only_its_own_page_is_served(server, path, headers, accepted):
    own = f"http://{urlsplit(server.address).netloc}"
    assert ask(server, path, headers | {"Origin": own}).status == accepted
    for origin in ("http://other.invalid", "null", own + "0"):
        assert ask(server, path, headers | {"Origin": origin}).status == 403
    assert ask(server, path, headers | {"Host": "other.invalid"}).status in (400, 403)
    assert ask(server, f"/{path}", headers | {"Origin": own}).status in (403, 404)


def test_the_page_cannot_be_framed(server):
    assert "frame-ancestors 'none'" in ask(server, "", {}).headers["Content-Security-Policy"]


def test_an_upload_past_the_limit_is_refused(server):
    length = {"Content-Length": str(200 * 10**6 + 1)}
    assert ask(server, "session/1/upload/1", length, "POST").status == 413
