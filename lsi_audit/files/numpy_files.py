"""NumPy's .npy and .npz, and SciPy's sparse .npz. Nothing is ever unpickled."""

import zipfile
from math import prod
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy

from lsi_audit.files import disk
from lsi_audit.files.limits import check_shape


def read_npy(path: Path, lazy: bool = False) -> Any:
    """If `lazy`, a large table stays on disk."""
    with path.open("rb") as stream:
        return _array(stream, path.stat().st_size, lazy)


def read_npz(path: Path, lazy: bool = False) -> dict[str, Any]:
    """The arrays by name. A file from `scipy.sparse.save_npz` holds one, named "matrix"."""
    from scipy import sparse

    with zipfile.ZipFile(path) as archive:
        arrays = {
            member.filename.removesuffix(".npy"): _array(archive.open(member), member.file_size, lazy)
            for member in archive.infolist()
        }
    if not {"format", "shape", "data"} <= set(arrays):
        return arrays
    if arrays["shape"].shape != (2,):
        raise ValueError("its sparse array is not 2-D")
    rows, columns = arrays["shape"].tolist()
    check_shape(rows, columns, arrays["data"].size)
    del arrays
    matrix = sparse.load_npz(path)
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format()  # SciPy trusts the indices otherwise
    return {"matrix": matrix}


def _array(stream: IO[bytes], size: int, lazy: bool) -> Any:
    """Compare the header with the size of the file before believing it."""
    header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = header(stream)
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are never read")
    count: int = prod(shape)
    if shape and count:
        check_shape(shape[0], count // shape[0], 0 if lazy else count)
    if count * dtype.itemsize > size - stream.tell():
        raise ValueError(f"its header declares the shape {shape}, but the data are cut off")
    if lazy and len(shape) == 2 and count * dtype.itemsize >= disk.LARGE:
        return disk.OnDisk.copied(stream, shape, fortran, dtype)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)
