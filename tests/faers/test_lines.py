"""Every line of a table is stored, repaired or set aside."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddsmith import faers
from oddsmith.errors import InputError
from oddsmith.faers import lines, sources
from tests.faers.by_hand import Quarter, drug, write_zip


def table(store, name, *columns):
    return faers.Store(store).scan(name).select(columns).collect().rows()


def account(store, name):
    (manifest,) = faers.Store(store).manifests.values()
    return next(account for account in manifest.files if account.table == name)


def ordinary(name):
    quarter = Quarter(name)
    for case in (1, 2, 3):
        quarter.report(case, drug("A"), reactions=["Pain"])
    return quarter


def test_two_records_on_one_line_are_split_in_place(store_of):
    broken = "7475791$1016572493$SS$DOXORUBICIN$2$IV$25 MG/M2$$$$$$7475792$1016572490$PS$BLEOMYCIN$2$$$$$$$$"
    store = store_of(ordinary("2011Q2").raw("DRUG", broken).report(4, drug("Z")))
    assert table(store, "drug", "primaryid", "drugname")[3:] == [
        (7475791, "DOXORUBICIN"),
        (7475792, "BLEOMYCIN"),
        (41, "Z"),
    ]
    assert table(store, "repaired", "line", "reason", "text") == [(5, "two records on one line", broken)]
    counts = account(store, "drug")
    assert (counts.lines, counts.stored, counts.repaired, counts.rows) == (5, 4, 1, 6)


def test_a_dollar_inside_the_manufacturers_number_moves_no_column(store_of):
    number = "JP-CUBIST-$E2B0000000182"
    quarter = ordinary("2012Q1").report(9, mfr_num=number, mfr_sndr="CUBIST", age=85, age_cod="YR", sex="M")
    assert table(store_of(quarter), "demo", "mfr_num", "mfr_sndr", "age", "sex")[3] == (
        number,
        "CUBIST",
        "85",
        "M",
    )


@pytest.mark.parametrize(
    ("quarter", "line", "reason"),
    [
        ("2020Q1", "41$4$1$PS$CUT SHORT", "5 fields, not 20"),
        # These two end in an empty field, so their width alone would pass for a harmless closing $.
        ("2020Q1", "41$4$1$PS$US$ 5 SYRUP$$1$Oral" + "$" * 12, "21 fields, not 20"),
        ("2010Q1", "41$1$FORTEO$1$SC$20 UG/DAY$D$D$$$$", "12 fields, not 13"),
        ("2020Q1", "x^41$4$1$PS$A$$1" + "$" * 13, "primaryid is not a number"),
        ("2020Q1", "$4$1$PS$A$$1" + "$" * 13, "primaryid is not a number"),
        ("2020Q1", "41$4$one$PS$A$$1" + "$" * 13, "drug_seq is not a number"),
    ],
)
def test_other_malformed_lines_are_kept_aside(store_of, quarter, line, reason):
    store = store_of(ordinary(quarter).raw("DRUG", line).report(5, drug("Z")))
    assert table(store, "set_aside", "file", "line", "reason", "text") == [
        (f"DRUG{quarter[2:]}.txt", 5, reason, line)
    ]
    assert table(store, "drug", "primaryid") == [(11,), (21,), (31,), (51,)]


def test_a_line_may_differ_from_its_file_in_the_closing_dollar(store_of):
    store = store_of(ordinary("2010Q1").raw("REAC", "31$FALL"), ordinary("2020Q1").raw("REAC", "31$3$Fall$$"))
    assert [term for (term,) in table(store, "reac", "pt")] == [*["Pain"] * 3, "FALL", *["Pain"] * 3, "Fall"]


def test_quotes_and_stray_bytes_are_text(store_of):
    quarter = Quarter("2020Q1")
    for term in [b'"Open', "Ménière".encode(), "Ménière".encode("latin-1"), b'a\\b\x7f"', b"#1"]:
        quarter.raw("REAC", b"11$1$" + term + b"$")
    assert table(store_of(quarter), "reac", "pt") == [
        ('"Open',),
        ("Ménière",),
        ("Ménière",),
        ('a\\b\x7f"',),
        ("#1",),
    ]


def test_a_list_of_deleted_cases_may_start_with_a_blank_or_a_case(store_of):
    store = store_of(Quarter("2022Q4", deleted=[5, "6 ", "", "x", 7]))
    assert table(store, "deleted", "caseid") == [(5,), (6,), (7,)]
    assert table(store, "set_aside", "line", "text") == [(5, "x")]


def test_columns_go_by_the_header(store_of):
    quarter = Quarter("2020Q1")
    quarter.lines["OUTC"] = [b"\xef\xbb\xbf OUTC_CODE$primaryid$new_column$caseid", b"DE$11$x$1"]
    store = store_of(quarter)
    assert table(store, "outc", "primaryid", "outc_cod") == [(11, "DE")]
    assert account(store, "outc").unknown_columns == ("new_column",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"primaryid,caseid,outc_cod\n11,1,DE\n", "its first line has no column 'primaryid'"),
        (b"primaryid$caseid$outc_cod\n" + b"0" * 2_000_000, "a line of over a megabyte"),
        (
            b"primaryid$caseid$outc_cod\n" + b"\n" * 200_000,
            "200,000 of its first 200,000 lines are malformed",
        ),
    ],
    ids=["empty", "commas", "endless line", "endless blanks"],
)
def test_a_file_of_another_kind_is_refused_by_name(tmp_path, content, message):
    path = write_zip(tmp_path / "q.zip", Quarter("2020Q1").files() | {"ascii/OUTC20Q1.txt": content})
    with pytest.raises(InputError, match=rf"OUTC20Q1.txt in .*q.zip .*{message}"):
        faers.ingest(path, tmp_path / "store")
    assert not list((tmp_path / "store").glob("quarter=*"))


@given(
    noise=st.lists(st.text('12$$$ a"é\r', max_size=12), max_size=12),
    block=st.integers(40, 400),
    ending=st.sampled_from(["", "\n"]),
)
def test_any_lines_are_accounted_for_wherever_blocks_end(tmp_path_factory, noise, block, ending):
    sound = [f"{900 + n}$1$Pain$" for n in range(20)]
    text = "\n".join(["primaryid$caseid$pt$drug_rec_act", *sound[:10], *noise, *sound[10:]]) + ending
    path = tmp_path_factory.getbasetemp() / "REAC20Q1.txt"
    reader = lines.TableReader(
        sources.Member("reac", "2020Q1", path.name, path.write_bytes(text.encode()), path)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "BLOCK_BYTES", block + 20)
        keys = [key for frame in reader.frames() for key in frame["primaryid"]]
    assert reader.lines == 20 + len(noise)
    assert reader.lines == reader.stored + len(reader.repaired) + len(reader.set_aside) + reader.blank
    assert len(keys) == reader.stored + len(reader.repaired)
    assert [key for key in keys if 900 <= key < 920] == list(range(900, 920))
    assert all(text.split("\n")[line - 1].removesuffix("\r") == kept for line, _, kept in reader.set_aside)
