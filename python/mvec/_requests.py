"""Managing the daemon, and having it search frames of your own. One thread at a time may use each object."""
import os
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._connection import Address, Connection
from ._records import Field, Picture

Option = str | int | float | bool | os.PathLike[str]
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
            self._id = self._connection.request("open", width=width, height=height, slots=slots, options=options)["context"]
        except BaseException:
            self.close()
            raise

    def put(self, slot: int, luma: NDArray[np.uint8]) -> None:
        if luma.shape != self._shape or luma.dtype != np.uint8:
            raise ValueError(f"a frame must be uint8 of shape {self._shape}, not {luma.dtype} of shape {luma.shape}")
        self._connection.request("put", luma.tobytes(), context=self._id, slot=slot)

    def search(self, slot: int, reference: int, **options: Option) -> Field:
        return self.search_many(slot, [reference], None, **options)[0]

    def search_many(self, slot: int, references: Sequence[int], blocks: Sequence[int] | None = None,
                    **options: Option) -> list[Field]:
        """For each reference in turn, a field for each size of block."""
        return list(self._connection.request("search", context=self._id, slot=slot, references=list(references),
                                             blocks=None if blocks is None else list(blocks), options=options))
