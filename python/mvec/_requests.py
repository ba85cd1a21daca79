"""Managing the daemon, and having it search frames of your own. One thread at a time may use each object."""
import mmap
import os
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._connection import Address, Connection
from ._records import Field, Picture

Option = str | int | float | bool | os.PathLike[str]
MAX_SHARED_BYTES = 8 * 7680 * 4320
Self = TypeVar("Self", bound="Session")


class Session:
    def __init__(self, socket: Address = None):
        self._connection = Connection(socket)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Client(Session):
    def add(self, name: str, url: str | os.PathLike[str], /, **options: Option) -> None:
        """The daemon opens the URL itself, so give a file as a Path, or by its absolute name."""
        self._connection.request("add", name=name, url=url, options=options)

    def remove(self, name: str) -> None:
        self._connection.request("remove", name=name)

    def set(self, name: str, /, **options: Option) -> dict[str, Any]:
        """Changes a stream's options. Give a key that has a dot as in set("yard", **{"zone.gate": "0,0 1,0 1,1"})."""
        return dict(self._connection.request("set", name=name, options=options))

    def snapshot(self, name: str, format: Literal["jpeg", "png"] = "jpeg", max_width: int | None = None) -> Picture:
        picture: Picture = self._connection.request("snapshot", name=name, format=format, max_width=max_width)
        return picture

    def reload(self) -> dict[str, list[str]]:
        return dict(self._connection.request("reload"))

    def status(self) -> dict[str, Any]:
        return dict(self._connection.request("status"))


class Context(Session):
    """Holds frames of one size in numbered slots. The options are those of a search, such as method="full"."""

    def __init__(self, width: int, height: int, slots: int = 2, *, socket: Address = None, **options: Option):
        super().__init__(socket)
        self._shape = height, width
        try:
            self._id = self._connection.request("open", width=width, height=height, slots=slots, options=options,
                                                memory=max(1, min(8 * width * height, MAX_SHARED_BYTES)))["context"]
            self._memory = mmap.mmap(self._connection.descriptors[0], 0)  # for one frame, or for the flow of its pixels
        except BaseException:
            self.close()
            raise

    def put(self, slot: int, luma: NDArray[np.uint8]) -> None:
        if luma.shape != self._shape or luma.dtype != np.uint8:
            raise ValueError(f"a frame must be uint8 of shape {self._shape}, not {luma.dtype} of shape {luma.shape}")
        self._connection.check_process()
        np.ndarray(self._shape, np.uint8, self._memory)[:] = luma
        self._connection.request("put", context=self._id, slot=slot)

    def search(self, slot: int, reference: int, *, predictors: NDArray[Any] | None = None,
               region: Sequence[int] | None = None, **options: Option) -> Field:
        """With method="full", `predictors` is rows x cols x (dx, dy) in pixels, and `region` is x, y, width and height."""
        return self._search(slot, [reference], predictors, region=region, options=options)[0]

    def search_many(self, slot: int, references: Sequence[int], blocks: Sequence[int] | None = None,
                    **options: Option) -> list[Field]:
        """For each reference in turn, a field for each size of block."""
        return self._search(slot, references, None, blocks=None if blocks is None else list(blocks), options=options)

    def partitions(self, slot: int, reference: int, *, predictors: NDArray[Any] | None = None,
                   region: Sequence[int] | None = None, **options: Option) -> list[Field]:
        """A full search for each shape from 8x8 to 64x64. There is a predictor for each block of 64x64."""
        options.setdefault("method", "full")
        return self._search(slot, [reference], predictors, region=region, partitions=True, options=options)

    def flow(self, slot: int, reference: int, **options: Option) -> NDArray[np.float32]:
        """A vector for each pixel, as height x width x (dx, dy)."""
        dense: dict[str, Option] = {"block": 1, "subpel": 16}
        self._connection.request("search", context=self._id, slot=slot, references=[reference], output=0, options=dense | options)
        return np.ndarray((*self._shape, 2), np.float32, self._memory).copy()

    def _search(self, slot: int, references: Sequence[int], predictors: NDArray[Any] | None, **keys: object) -> list[Field]:
        quarters = b"" if predictors is None else np.clip(np.rint(4.0 * predictors), -32767, 32767).astype("<i2").tobytes()
        keys.update(context=self._id, slot=slot, references=list(references))
        return list(self._connection.request("search", quarters, **keys))
