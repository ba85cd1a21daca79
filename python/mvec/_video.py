"""Motion in one call, with no daemon to look after."""
import contextlib
import os
import threading
import uuid
from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._connection import Address, Connection, Disconnected, Error
from ._private import chosen_socket
from ._records import Field
from ._requests import Context, Option
from ._subscriptions import until_streams_end, with_losses


def check_picture(picture: NDArray[Any]) -> None:
    if not picture.size or picture.ndim not in (2, 3) or (picture.ndim == 3 and picture.shape[2] > 4):
        raise ValueError(f"a picture must be height x width, or have up to 4 channels on its last axis, not {picture.shape}")
    if picture.dtype.kind not in "buif":
        raise ValueError(f"a picture must hold numbers, not {picture.dtype}")


def grey(picture: NDArray[Any]) -> Any:
    """Red and blue count alike, so that RGB and BGR give the same. Alpha is ignored."""
    if picture.ndim == 2 or picture.shape[2] < 3:
        return picture if picture.ndim == 2 else picture[..., 0]
    if picture.dtype != np.uint8:
        return picture[..., 0] / 4 + picture[..., 1] / 2 + picture[..., 2] / 4
    total = np.add(picture[..., 0], picture[..., 2], dtype=np.uint16)
    total += picture[..., 1]
    total += picture[..., 1]
    total += 2
    return (total >> 2).astype(np.uint8)


def as_bytes(pictures: list[Any]) -> list[Any]:
    """Values that do not already fill much of a byte are stretched over one, in both alike, leaving out hot and dead pixels."""
    if all(picture.dtype == np.uint8 for picture in pictures):
        return pictures
    both = np.array(pictures, np.float32)
    low, high = float(both.min()), float(both.max())
    if not np.isfinite(high - low):
        raise ValueError("a picture has values that are NaN or infinite")
    if low < 0 or high > 255 or high - low < 64:
        usual_low, usual_high = np.quantile(both.ravel()[::1 + both.size // 30_000 | 1], [0.005, 0.995]).tolist()
        margin = 2 * (usual_high - usual_low) or high - low
        low, high = max(low, usual_low - margin), min(high, usual_high + margin)
        both = np.clip((both - low) * (255 / ((high - low) or 1)), 0, 255)
    return list(np.rint(both).astype(np.uint8))


class LastContext(threading.local):
    """Opening a context takes longer than a small search, so each thread keeps its last."""
    key: object = None
    context: Context | None = None

    def get(self, shape: tuple[int, ...], socket: Address) -> Context:
        key = shape, socket, os.environ.get("MVEC_SOCKET"), os.getpid()
        if not self.context or key != self.key:
            self.drop()
            self.key, self.context = key, Context(shape[1], shape[0], socket=chosen_socket(socket))
        return self.context

    def drop(self) -> None:
        if self.context:
            self.context.close()
        self.context = None


_last = LastContext()


def flow(a: ArrayLike, b: ArrayLike, *, socket: Address = None, **options: Option) -> NDArray[np.float32]:
    """The motion of each pixel from `a` to `b`, as height x width x (dx, dy): a[y, x] is seen at b[y + dy, x + dx].

    The pictures are grey or in colour. The options are those of a search, such as preset="best".
    """
    pictures = [np.asarray(a), np.asarray(b)]
    for picture in pictures:
        check_picture(picture)
    if pictures[0].shape[:2] != pictures[1].shape[:2] or (pictures[0].dtype == np.uint8) != (pictures[1].dtype == np.uint8):
        raise ValueError("the pictures must be of one size and type, not " +
                         " and ".join(f"{picture.shape} of {picture.dtype}" for picture in pictures))
    first, second = as_bytes([grey(picture) for picture in pictures])

    def search() -> NDArray[np.float32]:
        try:
            context = _last.get(first.shape, socket)
            context.put(0, first)
            context.put(1, second)
            return context.flow(0, 1, **options)
        except BaseException:  # after Ctrl-C too, when a reply may be half read
            _last.drop()
            raise

    with contextlib.suppress(Disconnected):  # the daemon may have been restarted since the last call
        return search()
    return search()


def read(path: str | os.PathLike[str], *, frames: bool = False, socket: Address = None,
         **options: Option | None) -> Generator[Field, None, None]:
    """The fields of a file or a URL. With `frames`, each has its `frame_luma`.

    The options are those of a stream, such as block=8, or start=60 and end=90, which are in seconds.
    """
    url = path if isinstance(path, str) and "://" in path else os.path.abspath(path)
    options.setdefault("reconnect", False)
    name = f"read-{uuid.uuid4().hex[:12]}"
    with contextlib.closing(Connection(chosen_socket(socket))) as connection:
        connection.request("add", name=name, url=url, options=options, temporary=True)
        connection.request("subscribe", streams=[name], luma=frames or None)
        connection.socket.settimeout(None)
        try:
            yield from with_losses(until_streams_end(connection))
        except Error as error:
            raise type(error)(error.code, error.message.replace(name, "the input" if "://" in url else url)) from None
