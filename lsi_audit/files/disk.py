"""Arrays that stay on disk, and are read a few rows at a time."""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import prod
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any, Self

import numpy as np

from lsi_audit.core.errors import UsageError

LARGE = 2**26  # bytes, from which stored vectors are not read whole


class Spill:
    """A temporary file with no name, so that nothing of a corpus outlasts the process."""

    def __init__(self) -> None:
        self.file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def write(self, blocks: Iterable[Any]) -> int:
        """Where they start."""
        offset = self.file.seek(0, 2)
        for block in blocks:
            try:
                self.file.write(block)
                self.file.flush()
            except OSError as error:
                raise UsageError(f"cannot write to {gettempdir()}: {error.strerror}. Set TMPDIR") from None
        return offset

    def keep(self, array: Any) -> "OnDisk":
        return OnDisk(self, self.write([np.ascontiguousarray(array).ravel().view(np.uint8)]), array.shape, array.dtype)


@dataclass(frozen=True, eq=False)
class OnDisk:
    """It is mapped afresh for each reading, so that what was read does not stay in this process's memory."""

    spill: Spill
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran: bool = False

    @classmethod
    def copied(cls, stream: IO[bytes], shape: tuple[int, ...], fortran: bool, dtype: np.dtype) -> Self:
        spill = Spill()
        return cls(spill, spill.write(iter(lambda: stream.read(2**24), b"")), shape, dtype, fortran)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> Self:
        return replace(self, shape=self.shape[::-1], fortran=not self.fortran)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Any:
        if not prod(self.shape):
            return np.zeros(self.shape, self.dtype)[rows]
        whole = np.memmap(self.spill.file, self.dtype, "r", self.offset, self.shape, "F" if self.fortran else "C")
        return np.asarray(whole[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self[:], dtype)
