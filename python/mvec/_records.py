"""Fields and events. The daemon's manual says what each member means."""
import dataclasses
import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

HEADER = struct.Struct("<II4Q3d6I2d4d")
PLANE = struct.Struct("<4sI")
OBJECT = struct.Struct("<Q4i3fI")
SUSPECT, CUT, CUT_UNKNOWN = 1, 2, 4


class Camera(NamedTuple):
    """The background's map from a frame to its reference: pixels at the centre, a factor, and degrees clockwise."""
    dx: float
    dy: float
    scale: float
    angle: float


class Box(NamedTuple):
    """In pixels."""
    x: int
    y: int
    width: int
    height: int


class Object(NamedTuple):
    """Something that moves, or has lately stopped."""
    id: int
    box: Box
    vx: float
    """Pixels a second, the way that it goes."""
    vy: float
    age: float
    """Seconds since it first appeared."""
    zones: tuple[str, ...]


class Picture(NamedTuple):
    """A frame in colour, the way up that it was decoded."""
    data: bytes
    """A JPEG or PNG file."""
    format: str
    epoch: int
    frame: int
    width: int
    height: int
    rotation: int
    """Degrees clockwise to turn it for display."""
    pixel_aspect: float

    def __repr__(self) -> str:
        return f"<Picture of frame {self.frame}: {self.width}x{self.height}, {len(self.data)} bytes of {self.format}>"


@dataclasses.dataclass
class Objects:
    """The objects in one frame. It can be iterated."""
    stream: str
    epoch: int
    frame: int
    pts: float | None
    time: float | None
    width: int
    height: int
    objects: list[Object]
    lost: int = 0
    """Frames just before this one that were skipped, as they were not read in time."""

    def __iter__(self) -> Iterator[Object]:
        return iter(self.objects)

    def __len__(self) -> int:
        return len(self.objects)


@dataclasses.dataclass(eq=False)
class Field:
    """The motion between two frames. Arrays have a row for each row of blocks; those that are members are read-only."""
    stream: str
    epoch: int
    frame: int
    ref: int
    dropped: int
    pts: float | None
    ref_pts: float | None
    time: float | None
    width: int
    height: int
    rotation: int
    block: int
    cols: int
    rows: int
    capture_time: float | None
    decoded_time: float | None
    suspect: bool
    cut: bool | None
    """None in a context, where no cut is looked for."""
    camera: Camera | None
    quarters: NDArray[np.int16] = dataclasses.field(repr=False)
    """dx and dy along the last axis, in quarter pixels."""
    sad: NDArray[np.uint32] = dataclasses.field(repr=False)
    confidence: NDArray[np.uint8] | None = dataclasses.field(repr=False)
    activity: NDArray[np.uint32] | None = dataclasses.field(repr=False)
    lost: int = 0
    """Fields just before this one that were skipped, as they were not read in time."""
    objects: list[Object] | None = None
    """None unless the stream has objects=yes."""
    remainders: NDArray[np.int8] | None = dataclasses.field(default=None, repr=False)
    """With a subpel of 8 or 16: what `quarters` leaves over, in sixteenths of a pixel."""
    occlusion: NDArray[np.bool_] | None = dataclasses.field(default=None, repr=False)
    """With occlusion=True: the blocks that the reference does not show."""
    frame_luma: NDArray[np.uint8] | None = dataclasses.field(default=None, repr=False)
    """With frames=True: the frame in grey, height x width, as it was searched."""
    block_height: int = 0
    """It differs from `block`, the width, only in partitions."""

    def _pixels(self, axis: int) -> NDArray[np.float32]:
        pixels = self.quarters[..., axis] * np.float32(0.25)
        return pixels if self.remainders is None else pixels + self.remainders[..., axis] * np.float32(0.0625)

    @property
    def dx(self) -> NDArray[np.float32]:
        """In pixels. A vector points to where the block was, so an object that moves right has a negative dx."""
        return self._pixels(0)

    @property
    def dy(self) -> NDArray[np.float32]:
        return self._pixels(1)


def aligned(size: int) -> int:
    return (size + 7) & ~7


def parse_objects(entries: memoryview, zones: memoryview) -> list[Object]:
    names = str(zones[:-1], "utf-8").split("\0")
    return [Object(number, Box(x, y, width, height), vx, vy, age, tuple(name for i, name in enumerate(names) if bits >> i & 1))
            for number, x, y, width, height, vx, vy, age, bits in OBJECT.iter_unpack(entries)]


def parse_field(body: bytes | memoryview) -> Field:
    offset, flags, *numbers = HEADER.unpack_from(body)
    values: list[Any] = [None if math.isnan(number) else number for number in numbers]
    shape = values[12], values[11]
    planes = {}
    while offset < len(body):
        tag, size = PLANE.unpack_from(body, offset)
        offset += PLANE.size
        planes[tag] = memoryview(body)[offset:offset + size]
        offset += aligned(size)

    def plane(tag: bytes, kind: str, *depth: int) -> Any:
        return np.frombuffer(planes[tag], kind).reshape(*shape, *depth) if tag in planes else None

    members: list[Any] = [str(planes[b"NAME"][:-1], "utf-8"), *values[:15], bool(flags & SUSPECT),
                          None if flags & CUT_UNKNOWN else bool(flags & CUT),
                          None if values[15] is None else Camera(*values[15:]),
                          plane(b"VECS", "<i2", 2), plane(b"SADS", "<u4"), plane(b"CONF", "u1"), plane(b"ACTV", "<u4")]
    field = Field(*members)
    field.remainders, field.occlusion = plane(b"FINE", "i1", 2), plane(b"OCCL", "?")
    field.block_height = int.from_bytes(planes[b"BLKH"], "little") if b"BLKH" in planes else field.block
    if b"OBJS" in planes:
        field.objects = parse_objects(planes[b"OBJS"], planes[b"ZONS"])
    return field


@dataclasses.dataclass(frozen=True)
class Event:
    event: str
    """"motion_start", "motion_end", "line_cross" or "cut". Later releases may add others."""
    stream: str
    epoch: int
    frame: int
    zone: str | None
    pts: float | None
    time: float
    width: int
    height: int
    box: Box | None = None
    speed: float | None = None
    """Pixels a second, without the camera's own motion."""
    direction: float | None = None
    """Degrees clockwise: 0 is to the right, and 90 down."""
    duration: float | None = None
    reason: str | None = None
    replayed: bool = False
    """Whether this start happened before you subscribed, so that you may have seen it already."""
    object: int | None = None
    """The id of the object."""
    line: str | None = None
    side: str | None = None
    """Where a crossing went: "left" or "right", for someone who looks from the line's first point to its second."""
    picture: Picture | None = None
    """Of the frame that decided the event, if pictures were asked for."""
    picture_error: str | None = None
    """Why the daemon could not send it."""


def parse_event(notice: dict[str, Any]) -> Event:
    members = {member.name: notice[member.name] for member in dataclasses.fields(Event) if member.name in notice}
    if "box" in members:
        members["box"] = Box(*(members["box"][key] for key in Box._fields))
    return Event(**members)
