"""The sizes past which a table is refused, so that a damaged or hostile file fails quickly."""

from oddsmith.errors import InputError

MOST_COLUMNS = 5_000
MOST_SPANNED_COLUMNS = 20_000
"""Empty ones included: a spreadsheet may save all 16,384 of its own."""
MOST_LEVELS = 5_000
MOST_PARAMETERS = 5_000
MOST_CELLS = 500_000_000
MOST_SHEET_CELLS = 30_000_000
LONGEST_LINE = 16_000_000
MOST_UNPACKED = 4_000_000_000
MOST_UNPACKED_WORKBOOK = 1_000_000_000

# Tables shrink 5 to 50 times when packed. A file made to exhaust memory shrinks about 1,000 times.
MOST_SHRINKAGE = 250
ALWAYS_UNPACKED = 50_000_000


def check_columns(name: str, columns: int, most: int = MOST_COLUMNS) -> None:
    if columns > most:
        raise InputError(
            f"{name} has over {MOST_COLUMNS:,} columns, which is the limit. Save only those you need."
        )


def check_cells(name: str, cells: int, most: int = MOST_CELLS) -> None:
    if cells > most:
        raise InputError(
            f"{name} spans over {most:,} cells, which is the limit. Save only the rows and columns you need."
        )


def check_unpacked(name: str, unpacked: int, packed: int, most: int = MOST_UNPACKED) -> None:
    limit = min(most, max(ALWAYS_UNPACKED, MOST_SHRINKAGE * packed))
    if unpacked > limit:
        raise InputError(
            f"{name} unpacks to over {limit // 10**6:,} MB, which is the limit for a file of its size. "
            "Save the table as plain CSV or Parquet."
        )
