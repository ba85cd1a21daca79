"""Iterators over streams. Each has a connection of its own, which closes with it."""
import contextlib
import dataclasses
import time
from collections.abc import Generator, Iterable
from typing import Literal

from ._connection import Address, Connection, Disconnected, Error, Message
from ._records import Event, Field, Objects, parse_event

RETRY_SECONDS = 0.25
# Only these are retried. Any other failure would happen again, or would let fields go missing unnoticed.
TRANSIENT_CODES = ("unreachable", "closed", "shutdown")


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


def messages(socket: Address, reconnect: bool, streams: tuple[str, ...],
             **keys: str | bool | None) -> Generator[Message | None, None, None]:
    """Subscribes with those keys, and gives what arrives. Gives None each time that the connection is lost."""
    subscribed = False
    while True:
        try:
            with contextlib.closing(Connection(socket)) as connection:
                connection.request("subscribe", streams=streams or None, **keys)
                subscribed = True
                connection.socket.settimeout(None)
                yield from until_streams_end(connection)
                return
        except Disconnected as loss:
            yield None
            if not reconnect or loss.code not in TRANSIENT_CODES:
                raise
        except Error as refusal:
            # After a restart, whoever added the stream may not have done so again yet.
            if not subscribed or refusal.code != "unknown_stream":
                raise
        time.sleep(RETRY_SECONDS)


def with_losses(source: Iterable[Message | None]) -> Generator[Field, None, None]:
    """The fields among the messages, each with the number that were skipped before it."""
    lost: dict[str, int] = {}
    for message in source:
        if isinstance(message, Field):
            message.lost = lost.pop(message.stream, 0)
            yield message
        elif message and message.get("notice") == "gap":
            lost[message["stream"]] = lost.get(message["stream"], 0) + message["lost"]


def fields(*streams: str, delivery: Literal["auto", "latest", "lossless"] = "auto", reconnect: bool = False,
           socket: Address = None) -> Generator[Field, None, None]:
    """The fields of those streams, or of all, until they have ended. It connects when the first is asked for.

    By default a file waits for you, and a camera skips ahead if you fall behind. With `reconnect` it waits for a daemon that
    is away. If a stream has failed, Error is raised once the rest have ended.
    """
    yield from with_losses(messages(socket, reconnect, streams, delivery=delivery))


def objects(*streams: str, delivery: Literal["auto", "latest", "lossless"] = "auto", reconnect: bool = False,
            socket: Address = None) -> Generator[Objects, None, None]:
    """As fields(), for each frame's objects alone. The daemon sends no vectors."""
    with contextlib.closing(with_losses(messages(socket, reconnect, streams, delivery=delivery, vectors=False))) as source:
        for field in source:
            yield Objects(field.stream, field.epoch, field.frame, field.pts, field.time, field.width, field.height,
                          field.objects or [], field.lost)


def with_every_end(source: Iterable[Message | None]) -> Generator[Event, None, None]:
    """The events among the messages. Where the connection is lost, it adds the ends that the daemon could not send."""
    starts: dict[tuple[str, str | None], Event] = {}
    for message in source:
        if message is None:
            now = time.time()
            for start in starts.values():
                yield dataclasses.replace(start, event="motion_end", time=now, duration=max(0.0, now - start.time),
                                          reason="interrupted", replayed=False, picture=None, picture_error=None)
            starts.clear()
        elif isinstance(message, dict) and message.get("notice") == "event":
            event = parse_event(message)
            if event.event == "motion_start":
                starts[event.stream, event.zone] = event
            elif event.event == "motion_end":
                starts.pop((event.stream, event.zone), None)
            yield event


def events(*streams: str, pictures: bool = False, reconnect: bool = False,
           socket: Address = None) -> Generator[Event, None, None]:
    """As fields(), for events. Every start gets its end, even if the daemon dies."""
    return with_every_end(messages(socket, reconnect, streams, content="events", pictures=pictures or None))
