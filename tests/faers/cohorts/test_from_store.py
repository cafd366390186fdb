"""The rules of a cohort, on quarters written by hand."""

import pytest

from oddsmith import faers
from oddsmith.errors import InputError
from oddsmith.faers.flow import FlowStep
from tests.faers.by_hand import Quarter, drug


def values(store, *columns, **options):
    """By case, the value of one column or the tuple of several."""
    rows = faers.cohort(store, **options).table.select("caseid", *columns).rows()
    return {case: tuple(rest) if len(rest) > 1 else rest[0] for case, *rest in rows}


def notes(store, **options):
    return "\n".join(faers.cohort(store, **options).flow.notes)


def test_the_newest_version_is_chosen_and_deletions_dropped_before_any_filter(store_of):
    old, new = drug("OLD"), drug("NEW")
    store = store_of(
        Quarter("2010Q1")
        .report(1, new, isr=10, fda_dt=20100320)  # The latest date beats a higher ISR.
        .report(1, old, isr=11, fda_dt=20100310)
        .report(2, new, isr=13, fda_dt=20100310)  # On one date, the higher ISR wins.
        .report(2, old, isr=12, fda_dt=20100310)
        .report(99, old, isr=14, fda_dt=20100310)  # Its case number is corrected below.
        .report(4, old, isr=15, fda_dt=20100310)
        .report("", old, isr=16)
        .report(7, old, isr=17)
        .report(8, new, isr=41),  # This ISR is also the primaryid of case 4.
        Quarter("2010Q2").report(3, new, isr=14, fda_dt=20100310),
        Quarter("2018Q1").report(4, new).report(5, new, version=10).report(6, old, version=2),
        Quarter("2019Q1", deleted=[7, 1234]).report(5, old, version=9).report(6, new, version=2).report(9),
    )
    assert values(store, "drug") == dict.fromkeys([1, 2, 3, 4, 5, 6, 8], "NEW")
    assert faers.cohort(store).flow.steps == (
        FlowStep("Reports in the store", 0, 16),
        FlowStep("Reports with no case number", 1, 15),
        FlowStep("Earlier versions of a case", 6, 9),
        FlowStep("Cases that FDA deleted", 1, 8),
        FlowStep("Cases that list no drug", 1, 7),
        FlowStep("Probable duplicates of another case", 0, 7),
    )
    with pytest.raises(InputError, match="The drug 'OLD' matches no case"):
        faers.cohort(store, drug="old")
    assert values(store, "drug", quarters="2018") == {4: "NEW", 5: "NEW", 6: "NEW"}
    assert "lies outside the chosen quarters: 1." in notes(store, quarters="2018")
    assert "Deletions are known up to 2019Q1." in notes(store)


def test_indication_and_start_belong_to_the_primary_suspect(store_of):
    other = drug("OTHER", role_cod="SS", indications=["Osteoporosis"], starts=[20100102], dose_vbm="1 MG QD")
    suspect = drug(
        "Suspect.",
        role_cod="PS",
        indications=["Product used for unknown indication", "GOUT", "Acne"],
        starts=[20200120, 20200110],
    )
    quarter = Quarter("2020Q1").report(1, other, suspect, event_dt=20200131).report(2, other, drug("C"))
    store = store_of(quarter)
    assert values(store, "drug", "indication", "dose_ug", "duration_days") == {
        1: ("SUSPECT", "Gout", None, 21),
        2: ("OTHER", "Osteoporosis", 1000, None),
    }
    assert values(store, "indication", indication="acne,osteoporosis") == {1: "Acne", 2: "Osteoporosis"}
    assert "no primary suspect, which take their first drug: 1." in notes(store)
    assert "No deletions are known" in notes(store)


def test_ages_and_weights_are_converted(store_of):
    ages = {"7 DEC": 70, "18 MON": 1.5, "1461 DY": 4, "1461 WK": 28, "8766 HR": 1, ".8 YR": 0.8, "60. ": 60}
    ages |= {"-1 YR": None, "700 YR": None, "old YR": None, "5 XX": None, "nan YR": None, " ": None}
    quarter = Quarter("2020Q1")
    for case, text in enumerate(ages, 1):
        age, unit = text.split(" ")
        quarter.report(case, drug("A"), age=age, age_cod=unit, wt=100, wt_cod=["LBS", "GMS", ""][case % 3])
    store = store_of(quarter)
    assert list(values(store, "age").values()) == list(ages.values())
    assert list(values(store, "weight_kg", add="weight").values())[:3] == [0.1, None, 45.359]
    assert "no unit, read as years: 1.\nAges that are impossible or unreadable, left as gaps: 5." in notes(
        store
    )


def test_duration_needs_two_true_dates(store_of):
    # Quarter, starts of therapy, event; the days by default, and with --keep-filled-dates.
    cases = [
        ("2010Q1", [20100102], 20100202, 31, 31),
        ("2010Q1", [20100101], 20100202, None, 32),
        ("2010Q1", [20100102], 20100201, None, 30),
        ("2020Q1", [20200101], 20200301, 60, 60),
        ("2020Q1", [20200105], 20200105, 0, 0),
        ("2020Q1", [20200105, 202002], 20200305, 60, 60),
        ("2020Q1", [20200105, 2020], 20200305, None, None),
        ("2020Q1", [20200105], 202003, None, None),
        ("2020Q1", [20200305], 20200105, None, None),
        ("2020Q1", [10150105], 20200105, None, None),
        ("2020Q1", [20200105], 30190105, None, None),
        ("2020Q1", [20200230], 20200305, None, None),
        ("2020Q1", [19200105], 20200105, None, None),
        ("2022Q1", [20220101], 20220202, 32, 32),
        ("2022Q1", [20220102], 20220201, None, 30),
    ]
    quarters = {name: Quarter(name) for name, *_ in cases}
    for case, (name, starts, event, *_) in enumerate(cases, 1):
        quarters[name].report(case, drug("A", starts=starts), event_dt=event, age=61, age_cod="YR")
    store = store_of(*quarters.values())
    assert list(values(store, "duration_days").values()) == [case[3] for case in cases]
    assert list(values(store, "duration_days", keep_filled_dates=True).values()) == [
        case[4] for case in cases
    ]
    said = notes(store)
    for counted in [
        "2 lack a whole",
        "4 have an impossible",
        "3 have a date on the 1st",
        "1 have the event before",
    ]:
        assert counted in said


def test_regimens_that_disagree_give_a_gap(store_of):
    def regimen(amount):
        return drug("A", role_cod="PS", drug_seq=1, dose_amt=amount, dose_unit="MG", dose_freq="QD")

    store = store_of(Quarter("2025Q1").report(1, regimen(5), regimen(10)).report(2, regimen(""), regimen(5)))
    assert values(store, "dose_ug", "frequency", "other_drugs", add="other-drugs") == {
        1: (None, "daily", 0),
        2: (5000, "daily", 0),
    }


def test_severe_follows_the_outcome_codes(store_of):
    quarter = Quarter("2020Q1")
    for case, outcomes in enumerate([["OT", "DE"], ["LT"], ["HO"], ["DS"], ["CA", "RI", "OT"], []], 1):
        quarter.report(case, drug("A"), outcomes=outcomes)
    store = store_of(quarter)
    assert values(store, "severe") == {1: 1, 2: 1, 3: 1, 4: 1, 5: 0, 6: 0}
    assert values(store, "severe", severe="de,ca", drop_no_outcome=True) == {1: 1, 2: 0, 3: 0, 4: 0, 5: 1}


def test_earlier_names_take_their_ingredient_from_later_quarters(store_of, tmp_path):
    store = store_of(
        Quarter("2010Q1").report(1, drug("Fosamax.")).report(2, drug("FOSAVANCE")).report(3, drug("CELEXA")),
        Quarter("2020Q1")
        .report(4, drug("LEXAPRO", prod_ai="ESCITALOPRAM"), drug("FOSAMAX", prod_ai="ALENDRONATE SODIUM"))
        .report(5, drug("ALENDRONATE", prod_ai="ALENDRONATE SODIUM"), drug("CELEXA", prod_ai="CITALOPRAM")),
    )
    assert values(store, "drug", drug="alendronate,citalopram") == {
        1: "FOSAMAX",
        3: "CELEXA",
        5: "ALENDRONATE",
    }
    assert "The drug filter matched ALENDRONATE (1); FOSAMAX (1)." in notes(store, drug="alendronate")
    assert "no known ingredient, which can be found only by name: 1." in notes(store, drug="alendronate")
    assert values(store, "drug", by="ingredient", top_drugs=1) == dict.fromkeys([1, 5], "ALENDRONATE")
    assert "keeps its reported name: 1." in notes(store, by="ingredient")
    assert faers.drugs(store, "fosa").rows() == [("FOSAMAX", "ALENDRONATE", 1), ("FOSAVANCE", None, 1)]

    (tmp_path / "map.csv").write_text(
        "Name;Ingredient\nfosavance;alendronate\nAlendronate sodium;alendronate\n"
    )
    merged = values(store, "drug", by="ingredient", drug="alendronate", drug_map=tmp_path / "map.csv")
    assert merged == dict.fromkeys([1, 2, 5], "ALENDRONATE")


def test_filters_match_whole_terms_and_suggest_near_names(store_of):
    store = store_of(
        Quarter("2020Q1")
        .report(1, drug("FORTEO", indications=["Small cell lung cancer"]), reactions=["Fall", "Nausea"])
        .report(2, drug("B+C (ORAL)", indications=["Non-small cell lung cancer"]), reactions=["Rash"])
    )
    assert list(values(store, "drug", indication="SMALL CELL LUNG CANCER")) == [1]
    assert "left out Non-small cell lung cancer (1)" in notes(store, indication="small cell lung cancer")
    assert list(values(store, "drug", drug="b+c")) == [2]
    assert list(values(store, "drug", reaction="fall,nausea")) == [1]
    assert "The reaction 'Nausae' matches no case. Near names: Nausea." in notes(
        store, reaction="fall,nausae"
    )
    for options, message in [
        ({"drug": "fortio"}, "The drug 'FORTIO' matches no case. Near names: FORTEO."),
        ({"drug": "teriparatide"}, "only by name: 2. Ingredients come from quarters since 2014Q3"),
        ({"drug": "f.*"}, "The drug 'F.*' matches no case."),
        ({"indication": "lung cancer"}, "Near names: Non-small cell lung cancer; Small cell lung cancer."),
        ({"preset": "osteoporosis"}, "The indication 'Osteoporosis' matches no case."),
        ({"quarters": "2019Q1"}, "--quarters 2019Q1 matches nothing: the store has 2020Q1."),
        ({"complete": True}, "No case is left after the step 'Cases with a gap'."),
        ({"severe": "death"}, "choose from DE, LT, HO, DS, CA, RI, OT."),
        ({"add": "wieght"}, "Did you mean 'weight'?"),
    ]:
        with pytest.raises(InputError) as error:
            faers.cohort(store, **options)
        assert message in str(error.value)
