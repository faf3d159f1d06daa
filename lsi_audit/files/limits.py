"""The sizes beyond which a file is refused: from its header if it has one, and before anything is allocated."""

MAX_SIDE = 50_000_000
MAX_STORED = 1_000_000_000
MAX_CELLS = 50_000_000  # of a table
MAX_LINES = 10_000_000  # of a table
MAX_LINE = 50_000_000  # characters


def check_shape(rows: int, columns: int, stored: int = 0) -> None:
    if min(rows, columns) < 1:
        raise ValueError(f"it is empty: {rows} × {columns}")
    if max(rows, columns) > MAX_SIDE or stored > MAX_STORED:
        raise ValueError(
            f"it declares {rows:,} × {columns:,} with {stored:,} entries, "
            f"over the limit of {MAX_SIDE:,} a side and {MAX_STORED:,} entries"
        )


def check_table(lines: int, cells: int) -> None:
    if lines > MAX_LINES or cells > MAX_CELLS:
        raise ValueError(
            f"it is over the limit of {MAX_LINES:,} lines and {MAX_CELLS:,} cells for a table: save it as .mtx or .npz"
        )
