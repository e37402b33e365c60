"""Carry the laptop about while a client cannot listen."""

import signal
import time

from kfdad.client.follower import LATE_S


def hold_up(process, daemon, *rooms):
    process.send_signal(signal.SIGSTOP)
    late_s = time.monotonic() + LATE_S + 1
    with daemon.subscribe() as subscriber:
        for room in rooms:
            daemon.carry_to(room)
            next(
                line for line in iter(subscriber.read_any, None) if line["type"] == "area" and line.get("room") == room
            )
    time.sleep(max(late_s - time.monotonic(), 0))
    process.send_signal(signal.SIGCONT)
