import pytest

from oddsmith.tables.options import ReadOptions
from oddsmith.tables.read import load_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it."""

    def call(content, name="clinic.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_table(tmp_path / name, ReadOptions.parse(options))

    return call


@pytest.fixture
def column(read):
    """Read cells as the column `x` of a file, and give its values and the notes on it."""

    def call(cells, delimiter=",", name="x", **options):
        rows = [f'{number}{delimiter}"{cell}"' for number, cell in enumerate(cells)]
        table = read("\n".join([f"row{delimiter}{name}", *rows]), **options)
        return table.frame[name].to_list(), " ".join(note.message for note in table.notes)

    return call
