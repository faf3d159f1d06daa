"""NumPy's .npy and .npz, and SciPy's sparse .npz. Nothing is ever unpickled."""

import zipfile
from math import prod
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from lsi_audit.files import disk
from lsi_audit.files.limits import check_shape


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


def read_npy(path: Path, lazy: bool = False) -> Any:
    """If `lazy`, a large table stays on disk."""
    with path.open("rb") as stream:
        return _array(stream, path.stat().st_size, lazy)


def read_npz(path: Path, lazy: bool = False) -> dict[str, Any]:
    """The arrays by name. A file from `scipy.sparse.save_npz` holds one, named "matrix"."""
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if not {"format", "shape", "data"} <= set(members):
            return {name: _array(archive.open(member), member.file_size, lazy) for name, member in members.items()}
        headers = {name: _header(archive.open(member), member.file_size, lazy) for name, member in members.items()}
        if headers["shape"].shape != (2,):
            raise ValueError("its sparse array is not 2-D")
        rows, columns = npy.read_array(archive.open(members["shape"])).tolist()
    check_shape(rows, columns, headers["data"].size)
    return {"matrix": _sparse(path)}


def _sparse(path: Path) -> Any:
    from scipy import sparse

    matrix = sparse.load_npz(path)
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format()  # SciPy trusts the indices otherwise
    return matrix


def _array(stream: IO[bytes], file_size: int, lazy: bool) -> Any:
    header = _header(stream, file_size, lazy)
    if lazy and len(header.shape) == 2 and header.nbytes >= disk.LARGE:
        return disk.OnDisk.copied(stream, header.shape, header.fortran, header.dtype)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def _header(stream: IO[bytes], file_size: int, lazy: bool) -> Header:
    """Compare it with the size of the file before believing it."""
    read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    header = Header(*read(stream))
    if header.dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are never read")
    if header.shape and header.size:
        rows = header.shape[0]
        check_shape(rows, header.size // rows, 0 if lazy else header.size)
    if header.nbytes > file_size - stream.tell():
        raise ValueError(f"its header declares the shape {header.shape}, but the data are cut off")
    return header
