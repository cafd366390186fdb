import csv
import gzip
import io
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddsmith as om
from oddsmith.errors import InputError
from oddsmith.tables import formats, text

HEADER = "age,sex,weight,died"
LINES = [f"{30 + n},{'male' if n % 3 else 'female'},{60 + n}.5,{'no' if n % 4 else 'yes'}" for n in range(30)]
ROWS = [(30 + n, "male" if n % 3 else "female", 60.5 + n, "no" if n % 4 else "yes") for n in range(30)]


def file(above=(), header=(HEADER,), lines=LINES, below=()):
    return "\n".join([*above, *header, *lines, *below]) + "\n"


SAME_TABLE = {
    "clean": file(),
    "no final line end": file().rstrip(),
    "Windows line ends": file().replace("\n", "\r\n"),
    "old Mac line ends": file().replace("\n", "\r"),
    "byte-order mark": "\ufeff" + file(),
    "UTF-16": file().replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(file().encode()),
    "sep line": "sep=|\n" + file().replace(",", "|"),
    "decimal commas": file().replace(",", ";").replace(".", ","),
    "spaces after commas": file().replace(",", ", "),
    "spaces before quotes": file().replace(",male", ', "male"'),
    "title": file(["Clinic report, 2024", ""]),
    "padded title": file(["Clinic report,,,", ",,,"]),
    "export details": file(["Exported:,2024-05-01", "By:,A. Clerk"]),
    "offset": "\n".join("," + line for line in file([",,,"]).splitlines()),
    "trailing delimiters": file().replace("\n", ",\n"),
    "trailing delimiters in rows only": file(lines=[line + "," for line in LINES]),
    "blank rows": file(lines=[*LINES[:5], "", ",,,", "   ", *LINES[5:]], below=[",,,", ""]),
    "repeated header": file(lines=[*LINES[:5], HEADER, *LINES[5:]]),
    "files joined end to end": "\ufeff" + file(lines=LINES[:5]) + "\ufeff" + file(lines=LINES[5:]),
    "total": file(below=["Total,,2250,"]),
    "unlabelled sums": file(below=["1335,,2250,"]),
    "notes": file(
        below=["", "Source: the register, as of May, with thanks, to all, the staff", "* provisional"]
    ),
    "key": file(below=[",,,", "Key,,,", "died = in hospital,,,"]),
    "units row": file(header=[HEADER, "years,,kg,"]),
    "group row": file(header=["Patient,,Measured,Outcome", HEADER]),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_an_ordinary_file_reads_as_the_clean_one(read, content):
    frame = read(content).frame
    assert frame.columns == HEADER.split(",")
    assert frame.rows() == ROWS


@pytest.mark.parametrize(
    "name", ["clean", "UTF-16", "gzip", "decimal commas", "blank rows", "title", "total"]
)
def test_small_blocks_give_the_same_table(read, monkeypatch, name):
    monkeypatch.setattr(formats, "CHUNK_BYTES", 200)
    monkeypatch.setattr(text, "SMALL_BLOCK", 50)
    assert read(SAME_TABLE[name]).frame.rows() == ROWS


@pytest.mark.parametrize(
    ("late", "value"), [("22.5", 22.5), ("<5", pytest.approx(5)), ("NA", None), ("pending review", None)]
)
@pytest.mark.parametrize("after", [0, 300])
def test_a_late_cell_is_not_forced_into_the_early_type(read, monkeypatch, late, value, after):
    monkeypatch.setattr(formats, "CHUNK_BYTES", 500)
    lines = [f"{n},a" for n in range(300)] + [f"{late},b"] + ["7,a"] * after
    frame = read(file(header=["x,y"], lines=lines)).frame
    assert frame["x"].to_list() == [*range(300), value, *[7] * after]
    assert frame["y"].to_list() == ["a"] * 300 + ["b"] + ["a"] * after


def test_line_breaks_in_quotes_survive_the_cut_between_blocks(read, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK_BYTES", 333)
    lines = [f'{n},"first\nsecond, ""{n % 3}"""' for n in range(200)]
    frame = read(file(header=["x,y"], lines=lines)).frame
    assert frame.rows() == [(n, f'first second, "{n % 3}"') for n in range(200)]


@pytest.mark.parametrize("levels", range(1, 9))
def test_levels_and_gaps_keep_their_rows_in_a_long_file(read, levels):
    cells = [None if n % 11 == 0 else f"level {'abcdefgh'[n % levels]}" for n in range(12_000)]
    lines = [f"{n},{cell or ''}" for n, cell in enumerate(cells)]
    assert read(file(header=["n,x"], lines=lines)).frame["x"].to_list() == cells


def test_many_rows_of_few_levels_keep_their_levels(read):
    cells = ["b", "a", "c", "a"] * 3000
    assert read(file(header=["x,y"], lines=[f"1,{cell}" for cell in cells])).frame["y"].to_list() == cells


WORDS = ["male", "Über 65", "it's", 'a "b"', "a,b", "a;b", "x|y", "None", "=1+1", "façade €"]


@settings(max_examples=60)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-5000, 5000),
            st.none() | st.integers(-(10**6), 10**6).map(lambda n: n / 100),
            st.sampled_from(WORDS),
        ),
        min_size=1,
        max_size=25,
    ),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    mark=st.sampled_from(".,"),
    packed=st.booleans(),
)
def test_every_dialect_reads_back(tmp_path, rows, delimiter, encoding, line_end, quoting, mark, packed):
    written = io.StringIO()
    writer = csv.writer(written, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerow(["count", "weight, kg", "answer"])
    writer.writerows((n, "" if x is None else f"{x:.2f}".replace(".", mark), word) for n, x, word in rows)
    content = written.getvalue().encode(encoding)
    (tmp_path / "table").write_bytes(gzip.compress(content) if packed else content)
    frame = om.read_table(tmp_path / "table")
    assert frame.columns == ["count", "weight, kg", "answer"]
    assert frame.rows() == rows


@pytest.mark.parametrize("spool", [100, 10**6])
def test_standard_input(monkeypatch, spool):
    monkeypatch.setattr(formats, "SPOOL_BYTES", spool)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file().encode())))
    assert om.read_table("-").rows() == ROWS


def test_a_zip_of_two_files_asks_which(read):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("export/patients.csv", file())
        archive.writestr("export/codes.csv", "a,b\n1,2\n")
    with pytest.raises(InputError, match=r"(?s)Choose one.*--sheet export/patients\.csv"):
        read(content.getvalue(), "export.zip")
    assert read(content.getvalue(), "export.zip", sheet="patients.csv").frame.rows() == ROWS


def test_encoding_settles_other_alphabets(read):
    assert read("пол,x\nмуж,1\n".encode("cp1251"), encoding="cp1251").frame.to_dicts() == [
        {"пол": "муж", "x": 1}
    ]


def test_inch_marks_do_not_join_rows(read):
    assert read("a,b\n1,5'11\"\n2,tall\n3,6'1\"\n").frame["a"].to_list() == [1, 2, 3]


def test_rows_that_habitually_leave_off_trailing_gaps(read):
    table = read(file(lines=[line.removesuffix(",no") for line in LINES]))
    assert table.frame.rows() == [(*row[:3], None if row[3] == "no" else "yes") for row in ROWS]
    assert "short of cells" in table.notes[0].message


def test_row_names_from_r(read):
    table = read(file(lines=[f'"{n}",{line}' for n, line in enumerate(LINES, 1)]))
    assert table.frame.drop("column_1").rows() == ROWS


def test_repeated_and_blank_headers_get_names(read):
    table = read(file(header=["age,,age,age_2"]))
    assert table.frame.columns == ["age", "column_2", "age_3", "age_2"]


def test_merged_header_cells_lead_repeated_names(read):
    table = read(file(header=["id,Before,,After,", ",cd4,kg,cd4,kg"], lines=["1,2,3,4,5"] * 5))
    assert table.frame.columns == ["id", "Before cd4", "Before kg", "After cd4", "After kg"]


@pytest.mark.parametrize(
    "lines",
    [
        [
            "Ann Lee,unknown,,",
            "Bo Ray,41,60.5,no",
            "Cy Day,42,61.5,yes",
            "Di Fox,43,62.5,no",
            "Mary Ann Smith,,,",
        ],
        ["Ann Lee,40,60.5,no", "Bo Ray,41,61.5,no", "Maria de la Cruz,,,"],
        ["partial,40,60.5,no", "partial,41,61.5,no", "total,42,62.5,yes"],
        ["P1,40,60.5,no", "P2,41,61.5,no", ",,,", "P3,,,"],
        ["Ann,40,60.5,no", "Bo,41,61.5,no", "Max,42,62.5,yes"],
    ],
)
def test_a_sparse_first_or_last_patient_is_not_a_header_or_footer(read, lines):
    expected = [line.split(",")[0] for line in lines if line != ",,,"]
    assert read(file(header=["who,age,weight,died"], lines=lines)).frame["who"].to_list() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "clinic.csv is empty"),
        (HEADER, "column names but no rows"),
        (file(header=[]), "seems to have no column names.*--header-row 1"),
        (
            file(lines=[*LINES[:9], "40,male,70,5,no", *LINES[9:]]),
            "Line 11 of clinic.csv has 5 cells.*quotes",
        ),
        (file(lines=[*LINES[:9], "40,male,70,5,", *LINES[9:]]), "Line 11 of clinic.csv has 5 cells"),
        (file(lines=[*LINES[:9], "40,70.5,no", *LINES[9:]]), "Line 11 of clinic.csv has 3 cells"),
        (file() + "40,male,7", "Line 32 .* cut short"),
        (file(lines=[*LINES[:9], '40,"male,70.5,no', *LINES[9:]]), "Line 11 .* quotation mark"),
        (gzip.compress(file().encode())[:-20], "cannot be read.*cut short"),
        (bytes(range(256)) * 4, "not a table in a known format"),
        ("<html><table>", "web page"),
        (",".join(f"c{n}" for n in range(5001)) + "\n1\n", "over 5,000 columns"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_broken_file_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "clinic.csv").write_text(file())
    with pytest.raises(InputError, match=r"There is no file .* Did you mean 'clinic\.csv'"):
        om.read_table(tmp_path / "clinc.csv")


def test_a_file_made_to_exhaust_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr("oddsmith.tables.limits.ALWAYS_UNPACKED", 10**6)
    with pytest.raises(InputError, match="unpacks to over"):
        read(gzip.compress(b"a,b\n" + b"1,2\n" * 10**6))
