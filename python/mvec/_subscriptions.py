"""Iterators over streams. Each has a connection of its own, which closes with it."""
import contextlib
import dataclasses
import time
from collections.abc import Generator
from typing import Literal

from ._connection import Address, Connection, Disconnected, Error, Message
from ._records import Event, Field, parse_event

RETRY_SECONDS = 0.25
# After any other, the same would happen again, or fields would go missing unnoticed.
PASSING = ("unreachable", "closed", "shutdown")


def until_streams_end(connection: Connection) -> Generator[Message, None, None]:
    open_streams, failure = 0, None
    while True:
        message = connection.receive()
        yield message
        if isinstance(message, Field):
            continue
        open_streams += message.get("notice") == "start"
        if message.get("notice") == "end":
            open_streams -= 1
            if message["error"]:
                failure = Error("stream_failed", f"{message['stream']}: {message['error']}")
            if not open_streams and failure:
                raise failure
            if not open_streams:
                return


def messages(socket: Address, reconnect: bool, streams: tuple[str, ...], **terms: str) -> Generator[Message | None, None, None]:
    """Gives None each time that the connection is lost."""
    subscribed = False
    while True:
        try:
            with contextlib.closing(Connection(socket)) as connection:
                connection.request("subscribe", streams=streams or None, **terms)
                subscribed = True
                connection.socket.settimeout(None)
                yield from until_streams_end(connection)
                return
        except Disconnected as loss:
            yield None
            if not reconnect or loss.code not in PASSING:
                raise
        except Error as refusal:
            # After a restart, whoever added the stream may not have done so again yet.
            if not subscribed or refusal.code != "unknown_stream":
                raise
        time.sleep(RETRY_SECONDS)


def fields(*streams: str, delivery: Literal["auto", "latest", "lossless"] = "auto", reconnect: bool = False,
           socket: Address = None) -> Generator[Field, None, None]:
    """The fields of those streams, or of all, until they have ended. It connects when the first is asked for.

    By default a file waits for you, and a camera skips ahead if you fall behind. With `reconnect` it waits for a daemon that
    is away. If a stream has failed, Error is raised once the rest have ended.
    """
    lost: dict[str, int] = {}
    for message in messages(socket, reconnect, streams, delivery=delivery):
        if isinstance(message, Field):
            message.lost = lost.pop(message.stream, 0)
            yield message
        elif message and message.get("notice") == "gap":
            lost[message["stream"]] = lost.get(message["stream"], 0) + message["lost"]


def events(*streams: str, reconnect: bool = False, socket: Address = None) -> Generator[Event, None, None]:
    """As fields(), for events. Every start gets its end, even if the daemon dies."""
    ongoing: dict[tuple[str, str | None], Event] = {}
    for message in messages(socket, reconnect, streams, content="events"):
        while message is None and ongoing:
            start, now = ongoing.popitem()[1], time.time()
            yield dataclasses.replace(start, event="motion_end", time=now, duration=now - start.time, reason="interrupted",
                                      replayed=False)
        if isinstance(message, dict) and message.get("notice") == "event":
            event = parse_event(message)
            if event.event == "motion_start":
                ongoing[event.stream, event.zone] = event
            elif event.event == "motion_end":
                ongoing.pop((event.stream, event.zone), None)
            yield event
