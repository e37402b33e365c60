"""The control socket itself."""

import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kfdad import manage
from kfdad.errors import KfdadError
from kfdad.service.api.operations import OPERATIONS

json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["home", "kitchen", "0", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from(
                ["x", "y", "room", "floor", "visits", "since", "width_m", "turn_deg", "latitude", "longitude"]
            ),
            inner,
        )
    ),
    max_leaves=8,
)
keys = [
    "site",
    "where",
    "to",
    "old",
    "new",
    "network",
    "geo",
    "floor",
    "room",
    "corners",
    "plan",
    "change",
    "create",
    "place",
]
ops = sorted({*OPERATIONS, "x"} - {"undo", "forget", "pause"})
requests = st.builds(
    lambda op, more: json.dumps({"op": op, "arguments": {"wait": False, **more}}).encode(),
    st.sampled_from(ops),
    st.dictionaries(st.sampled_from(keys), json_values),
)


def test_no_control_request_upsets_the_daemon(surveyed):
    @given(
        requests
        | st.binary(max_size=30)
        | st.sampled_from([b"[" * 60_000, b"x" * 70_000, b'{"op": ' + b"9" * 5000 + b"}"])
    )
    def answered(request):
        with socket.socket(socket.AF_UNIX) as sock:
            sock.settimeout(30)
            sock.connect(str(surveyed.socket.with_name("control.sock")))
            sock.sendall(request + b"\n")
            sock.shutdown(socket.SHUT_WR)
            assert json.loads(sock.makefile("rb").readline())["type"]

    answered()
    assert manage.ask("health")["sites"]


def test_the_page_may_ask_only_for_what_is_meant_for_it(surveyed):
    with pytest.raises(KfdadError, match="the map may not"):
        manage.Session("forget", {"site": "home"}, page=True).finish()
    assert manage.Session("list", {}, page=True).finish()["sites"]
