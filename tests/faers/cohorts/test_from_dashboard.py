import polars as pl
import pytest

from oddsmith import faers
from oddsmith.errors import InputError
from tests.outside import shared

HEADINGS = (
    "Case ID,Suspect Product Names,Suspect Product Active Ingredients,Reason for Use,Reactions,Serious,"
    "Outcomes,Sex,Latest FDA Received Date,Initial FDA Received Date,Patient Age,Patient Weight,"
    "Reporter Type,Concomitant Product Names,Country where Event occurred"
)
ROWS = [
    "1,Xalkori,Crizotinib,Lung Cancer,Rash,Serious,Other Outcomes;Died,Female,10-JUL-2024,02-JAN-2019,"
    "61 YR,100 LB,Consumer,Aspirin;Warfarin,US",
    "2,Eliquis;Xalkori,Crizotinib;Apixaban,Anxiety;Lung Cancer,Fall;Rash,Serious,Other Outcomes,Male,"
    "10-JUL-2024,10-JUL-2024,7 DEC,Not Specified,Healthcare Professional,-,Not Specified",
    "3,-,Atenolol,-,Fall,Non-Serious,Non-Serious,Not Specified,01-FEB-2020,01-FEB-2020,"
    "18 MTH,9.5 KG,Not Specified,-,JP",
]


@pytest.fixture
def export(tmp_path):
    def write(rows=ROWS, headings=HEADINGS):
        (tmp_path / "export.csv").write_text("\n".join([headings, *rows]))
        return tmp_path / "export.csv"

    return write


def test_the_real_export():
    built = faers.cohort(shared("faers/dashboard_alk.xlsx"), keep_duplicates=True)
    assert (built.table.height, built.table["severe"].sum()) == (20_627, 8_122)
    assert built.table.columns == ["caseid", "drug", "indication", "sex", "age", "severe"]
    assert "dose_ug, frequency and duration_days are omitted" in built.flow.notes[0]


def test_each_column_is_read(export):
    assert faers.cohort(export(), add="weight,reporter,country,other_drugs").table.rows() == [
        (1, "XALKORI", "Lung cancer", "Female", 61, 45.359, "consumer", "US", 2, 1),
        (2, "XALKORI", "Lung cancer", "Male", 70, None, "health professional", None, 1, 0),
        (3, "ATENOLOL", None, None, 1.5, 9.5, None, "JP", 0, 0),
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"drug": "crizotinib"}, {1: "XALKORI", 2: "XALKORI"}),
        ({"drug": "eliquis"}, {2: "ELIQUIS"}),
        ({"by": "ingredient"}, {1: "CRIZOTINIB", 2: "CRIZOTINIB", 3: "ATENOLOL"}),
        ({"drug": "apixaban", "by": "ingredient"}, {2: "APIXABAN"}),
        ({"drug": "eliquis", "by": "ingredient"}, {2: "ELIQUIS"}),
        ({"indication": "anxiety"}, {2: "XALKORI"}),
        ({"reaction": "fall", "drop_no_outcome": True}, {2: "XALKORI"}),
        ({"quarters": "2019..2020"}, {1: "XALKORI", 3: "ATENOLOL"}),
    ],
    ids=str,
)
def test_filters_apply_to_every_entry_of_a_cell(export, options, expected):
    assert dict(faers.cohort(export(), **options).table.select("caseid", "drug").rows()) == expected


def test_a_case_listed_twice_takes_its_latest_row(export):
    earlier = ROWS[0].replace("10-JUL-2024", "30-DEC-2023").replace(";Died", "")
    assert faers.cohort(export([ROWS[0], earlier])).table["severe"].to_list() == [1]


def test_an_export_that_was_saved_again_gives_the_same_cohort(export, tmp_path):
    table = pl.read_csv(export()).with_columns(pl.col("^.* Date$").str.to_date("%d-%b-%Y"))
    table.write_excel(tmp_path / "saved.xlsx")
    saved, plain = (
        faers.cohort(path, quarters="2019..2020").table for path in (tmp_path / "saved.xlsx", export())
    )
    assert saved.equals(plain)


@pytest.mark.parametrize("written", ["%-m/%-d/%Y", "%d/%m/%Y", "%d.%m.%y", "%d-%b-%y", "%m/%d/%Y %H:%M"])
def test_dates_as_spreadsheets_save_them(export, tmp_path, written):
    table = pl.read_csv(export([row.replace("10-JUL", "20-JUL") for row in ROWS]))
    dates = pl.col("^.* Date$").str.to_datetime("%d-%b-%Y").dt.strftime(written)
    table.with_columns(dates).write_csv(tmp_path / "saved.csv")
    cases = faers.cohort(tmp_path / "saved.csv", quarters="2024Q3", add="year").table
    assert cases.select("caseid", "year").rows() == [(1, 2019), (2, 2024)]


def test_the_order_of_day_and_month_is_never_guessed(export):
    path = export([ROWS[1].replace("10-JUL-2024", "10/7/2024")])
    assert faers.cohort(path, quarters="2024").table.height == 1
    with pytest.raises(InputError, match="whether the day or the month comes first"):
        faers.cohort(path, quarters="2024Q3")


def test_duplicates_and_reactions_of_an_export(export):
    rows = [f"{ROWS[0]},05-MAY-2018", f"7{ROWS[0]},05-MAY-2018", f"8{ROWS[0]},MAY-2018", f"{ROWS[2]},-"]
    built = faers.cohort(
        export(rows, f"{HEADINGS},Event Date"), exposure="crizotinib", outcome_reaction="fall"
    )
    assert built.table.select("caseid", "exposed", "reaction").rows() == [(3, 0, 1), (71, 1, 0), (81, 1, 0)]


def test_other_files_are_refused(export):
    with pytest.raises(
        InputError, match="not a listing of cases from FDA's dashboard: it has no column 'Outcomes'"
    ):
        faers.cohort(export(headings=HEADINGS.replace("Outcomes", "Result")))
    with pytest.raises(InputError, match="'DECEASED' under 'Outcomes'"):
        faers.cohort(export([ROWS[0].replace("Died", "Deceased")]))
