"""The sizes beyond which a file is refused from its header, before anything is allocated."""

MAX_SIDE = 50_000_000
MAX_STORED = 1_000_000_000


def check_shape(rows: int, columns: int, stored: int = 0) -> None:
    if min(rows, columns) < 1:
        raise ValueError(f"it is empty: {rows} × {columns}")
    if max(rows, columns) > MAX_SIDE or stored > MAX_STORED:
        raise ValueError(
            f"it declares {rows:,} × {columns:,} with {stored:,} entries, "
            f"over the limit of {MAX_SIDE:,} a side and {MAX_STORED:,} entries"
        )
