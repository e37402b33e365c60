"""The daemon's news, for a client that runs as a service."""

import logging
from collections.abc import Iterator
from types import NoneType

from kfdad import client
from kfdad.records import Area, Event, Fix, News

log = logging.getLogger(__name__)


def follow() -> Iterator[News | None]:
    """For ever, with a None now and then. Each reason for having no position is logged once."""
    complaint = None
    for news in client.follow(Fix, Event, Area, NoneType, patient=True):
        if isinstance(news, Fix) and news.reason != complaint and (complaint := news.reason):
            log.warning("%s", complaint)
        yield news
