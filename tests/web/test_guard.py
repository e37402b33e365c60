"""Neither other local users nor web pages can read or change anything."""

import http.client
import json
import subprocess
from urllib.parse import urlsplit

import pytest

from kfdad.web.guard import KEY_HEADER
from tests.support import needs_root


def post(address, path, key="", body=b"{}", **headers):
    connection = http.client.HTTPConnection(address.netloc, timeout=30)
    connection.request("POST", path, body, {KEY_HEADER: key, **headers})
    response = connection.getresponse()
    return response.status, response.read().decode()


@pytest.fixture
def address(surveyed, open_map):
    return urlsplit(open_map())


def test_the_token_works_once_and_is_no_key(address):
    assert address.hostname == "127.0.0.1"
    for wrong in ("", "guess", "é"):
        assert post(address, "/session", wrong)[0] == 403
    key = json.loads(post(address, "/session", address.fragment)[1])["key"]
    assert post(address, "/session", address.fragment)[0] == 403
    for op in ("list", "points", "health", "live", "image", "plan", "learn", "undo", "remove", "turn"):
        assert post(address, f"/api/{op}")[0] == post(address, f"/api/{op}", address.fragment)[0] == 403
    assert "kitchen" in post(address, "/api/list", key)[1]


@needs_root
def test_another_user_who_reads_the_token_first_cannot_use_it(address):
    request = f"POST /session HTTP/1.0\r\nHost: {address.netloc}\r\n{KEY_HEADER}: {address.fragment}\r\n\r\n"
    nc = ["nc", address.hostname, str(address.port)]
    assert (
        "another user" in subprocess.run(nc, input=request, capture_output=True, text=True, user=65534, cwd="/").stdout
    )
    assert post(address, "/session", address.fragment)[0] == 200


def test_another_origin_or_host_is_refused_even_with_the_key(address):
    assert post(address, "/session", address.fragment, Origin="https://example.org")[0] == 403
    key = json.loads(post(address, "/session", address.fragment)[1])["key"]
    for headers in ({"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Host": f"example.org:{address.port}"}):
        assert post(address, "/api/list", key, **headers)[0] == 403
    assert post(address, "/api/forget", key, b'{"site": "home"}')[0] == 403
    assert post(address, "/api/list", key, b"[")[0] == 400


def test_fixes_and_changes_are_pushed(address):
    key = json.loads(post(address, "/session", address.fragment)[1])["key"]
    connection = http.client.HTTPConnection(address.netloc, timeout=30)
    connection.request("POST", "/api/live", b"{}", {KEY_HEADER: key})
    kinds = (json.loads(line)["type"] for line in connection.getresponse() if line.strip())
    assert "fix" in kinds and "surveys" in kinds
    connection.close()


def test_an_oversized_plan_is_refused_before_it_is_read(address):
    key = json.loads(post(address, "/session", address.fragment)[1])["key"]
    assert post(address, "/api/plan", key, b"", **{"Content-Length": str(1 << 30)}) == (
        400,
        "the plan is over 25 MB; save it smaller",
    )
