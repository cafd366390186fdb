"""Which drug a row is, and which rows and cases count."""

import polars as pl
import pytest

from oddsmith import faers
from oddsmith.errors import InputError
from oddsmith.faers.cohorts.countries import country
from tests.faers.by_hand import Quarter, drug
from tests.faers.cohorts.test_from_store import notes, values
from tests.outside import shared

# Each line is one drug, and no two lines are the same drug.
SALTS = """
ALENDRONATE SODIUM; ALENDRONIC ACID; ALENDRONATE SODIUM TRIHYDRATE
VALPROATE SODIUM; SODIUM VALPROATE; VALPROIC ACID
MYCOPHENOLATE MOFETIL HYDROCHLORIDE; MYCOPHENOLIC ACID
DEXAMETHASONE; DEXAMETHASONE SODIUM PHOSPHATE; DEXAMETHASONE ACETATE
LOSARTAN POTASSIUM\\HYDROCHLOROTHIAZIDE; HYDROCHLOROTHIAZIDE\\LOSARTAN
LOSARTAN; LOSARTAN POTASSIUM
LITHIUM CARBONATE; LITHIUM CITRATE
CITALOPRAM; CITALOPRAM HYDROBROMIDE
ESCITALOPRAM; ESCITALOPRAM OXALATE
MAGNESIUM SULFATE; MAGNESIUM SULFATE HEPTAHYDRATE
FERROUS SULFATE
SODIUM CHLORIDE
POTASSIUM CHLORIDE
CALCIUM ACETATE
CALCIUM CARBONATE
POTASSIUM CITRATE
SILDENAFIL CITRATE
CITRIC ACID
DIMETHYL FUMARATE
DIMETHYL SULFOXIDE
ISOSORBIDE MONONITRATE
ISOSORBIDE DINITRATE
TENOFOVIR DISOPROXIL FUMARATE
TENOFOVIR ALAFENAMIDE FUMARATE
"""


def test_salts_merge_and_different_drugs_do_not(store_of):
    groups = [line.split("; ") for line in SALTS.strip().splitlines()]
    quarter = Quarter("2020Q1")
    for group, names in enumerate(groups, 1):
        for number, name in enumerate(names):
            quarter.report(10 * group + number, drug(name, prod_ai=name))
    store = store_of(quarter)
    merged = values(store, "drug", by="ingredient")
    assert (
        len({(case // 10, name) for case, name in merged.items()}) == len(set(merged.values())) == len(groups)
    )
    for wanted, group in {
        "sodium valproate": 2,
        "citalopram": 8,
        "sodium chloride": 12,
        "citric acid": 18,
    }.items():
        assert {case // 10 for case in values(store, "drug", drug=wanted)} == {group}
    assert faers.drugs(store, "valproic acid")["cases"].sum() == 3
    assert "did not take these near names: ESCITALOPRAM (2)." in notes(store, drug="citalopram")


def test_salts_in_real_reports(tmp_path):
    faers.ingest(shared("faers/2020q3"), tmp_path, jobs=1)
    store = faers.Store(tmp_path)
    rows = store.scan("drug").join(store.scan("demo"), on="primaryid").collect()
    patterns = {
        "ibandronate": "IBANDRON",
        "citalopram": r"\bCITALOPRAM",
        "escitalopram": "ESCITALOPRAM",
        "sodium chloride": "SODIUM CHLORIDE",
        "potassium chloride": "POTASSIUM CHLORIDE",
    }
    for wanted, pattern in patterns.items():
        listing = rows.filter(pl.any_horizontal(pl.col("drugname", "prod_ai").str.contains(f"(?i){pattern}")))
        found = values(tmp_path, "drug", drug=wanted, role="PS,SS,I,C", keep_duplicates=True)
        assert set(found) == set(listing["caseid"])


def test_legacy_names_find_their_ingredient_without_strength_and_form(store_of):
    names = ["FOSAMAX 70MG TABLETS", "FOSAMAX (ORAL) /00123401/", "ALENDRONIC ACID 10 MG/ML SOLUTION"]
    names += ["BONALON (ALENDRONATE SODIUM)", "FOSAMAX PLUS D", "VITAMIN B 6"]
    legacy = Quarter("2010Q1")
    for case, name in enumerate(names, 1):
        legacy.report(case, drug(name))
    later = Quarter("2020Q1").report(
        9, drug("FOSAMAX", prod_ai="ALENDRONATE SODIUM"), drug("VITAMIN B 12", prod_ai="CYANOCOBALAMIN")
    )
    found = values(store_of(legacy, later), "drug", by="ingredient")
    assert found == dict.fromkeys([1, 2, 3, 4, 9], "ALENDRONATE") | {5: "FOSAMAX PLUS D", 6: "VITAMIN B 6"}


def test_every_row_of_the_suspects_ingredient_counts(store_of):
    brand = drug("FOSAMAX", prod_ai="ALENDRONATE SODIUM", starts=["2025-01-10"], route="Oral use")
    generic = drug(
        "ALENDRONIC ACID", prod_ai="ALENDRONIC ACID", starts=[20250105], indications=["Gout"], dose_vbm="5 MG"
    )
    never = drug("FOSAMAX", role_cod="DN", starts=[20200105], dose_vbm="70 MG")
    store = store_of(
        Quarter("2025Q1").report(
            1, brand, drug("B", starts=[20100105]), generic, never, event_dt="20250120.0"
        )
    )
    columns = ["drug", "indication", "dose_ug", "duration_days", "other_drugs", "route"]
    assert values(store, *columns, add="other_drugs,route") == {1: ("FOSAMAX", "Gout", 5000, 15, 1, "oral")}


def test_legacy_versions_are_ranked_by_dates_that_were_saved_again(store_of):
    quarter = Quarter("2010Q1").report(1, drug("NEW"), isr=10, fda_dt="20100320.0")
    assert values(store_of(quarter.report(1, drug("OLD"), isr=11, fda_dt="20100310.0")), "drug") == {1: "NEW"}


def test_roles_exposure_and_a_reaction_as_outcome(store_of):
    store = store_of(
        Quarter("2020Q1")
        .report(1, drug("A", indications=["Gout"]), reactions=["Rash", "Fall"], init_fda_dt=20180102)
        .report(
            2,
            drug("B", indications=["Acne"]),
            drug("A", role_cod="SS", indications=["Pain"]),
            reactions=["Fall"],
        )
        .report(3, drug("B"), drug("A"), reactions=["RASH"])
        .report(4, drug("C"), reactions=["Fall"])
        .report(5, drug("C"))
    )
    assert values(store, "indication", drug="a", role="ps,ss") == {1: "Gout", 2: "Pain"}
    assert values(store, "drug", role="C") == {3: "A"}
    assert values(
        store, "exposed", "reaction", "year", exposure="a", outcome_reaction="rash", add="year"
    ) == {
        1: (1, 1, 2018),
        2: (0, 0, 2020),
        3: (0, 1, 2020),
        4: (0, 0, 2020),
    }
    assert values(store, "exposed", exposure="a", drug="c", role="PS,SS") == {1: 1, 2: 1, 4: 0, 5: 0}
    with pytest.raises(InputError, match="The exposure 'Z' matches no case"):
        faers.cohort(store, exposure="z")


def test_duplicates_agree_in_six_things_that_are_all_known(store_of):
    patient = {
        "event_dt": 20220105,
        "age": 60,
        "sex": "F",
        "occr_country": "US",
        "reactions": ["Rash", "Fall"],
    }
    drugs = [drug("BRAND", prod_ai="A SODIUM"), drug("B")]
    first, second = Quarter("2022Q1").report(1, *drugs, **patient), Quarter("2022Q2")
    second.report(
        2, drug("b"), drug("A", prod_ai="A"), drug("B"), **patient | {"reactions": ["FALL", "Rash", "Rash"]}
    )
    second.report(3, *drugs, drug("C"), **patient)
    differences = {"event_dt": 20220106, "age": 61, "sex": "M", "occr_country": "CA", "reactions": ["Rash"]}
    for case, difference in enumerate(differences.items(), 4):
        second.report(case, *drugs, **patient | dict([difference]))
    gaps = [
        *((field, "") for field in patient),
        ("event_dt", 202201),
        ("event_dt", 20220101),
        ("occr_country", "EU"),
    ]
    for case, gap in enumerate(gaps * 2, 9):
        second.report(case, *drugs, **patient | dict([gap]))
    store = store_of(first, second)
    assert set(values(store, "drug", keep_duplicates=True)) - set(values(store, "drug")) == {1}
    assert faers.cohort(store).flow.steps[-1].removed == 1


def test_a_common_indication_that_stops_brings_a_warning(store_of):
    quarters = [Quarter("2020Q1"), Quarter("2020Q2")]
    for case in range(60):
        quarters[case % 2].report(case + 1, drug("A", indications=[["Gout", "Podagra"][case % 2], "Pain"]))
    store = store_of(*quarters)
    assert "'Gout' stops in 2020Q1" in notes(store, indication="gout")
    assert "Warning" not in notes(store, indication="pain")


def test_countries_by_name():
    expected = {
        "UNITED KINGDOM": "GB",
        "KOREA, REPUBLIC OF": "KR",
        "KOREA, DEMOCRATIC PEOPLE'S REPUBLIC OF": "KP",
        "IRAN (ISLAMIC REPUBLIC OF)": "IR",
        "CROATIA (LOCAL NAME: HRVATSKA)": "HR",
        "COTE D'IVOIRE": "CI",
        "VIRGIN ISLANDS (U.S.)": "VI",
        "CZECH REPUBLIC": "CZ",
        "TURKEY": "TR",
        "Nepal": "NP",
        "COUNTRY NOT SPECIFIED": None,
        "ATLANTIS": "ATLANTIS",
    }
    assert country(pl.Series(list(expected))).to_list() == list(expected.values())
