"""Simulated tables, under headings that mean nothing, in which it is known who the patients are."""

import io
import zipfile

import numpy as np
import polars as pl
import pytest

import oddsmith as om
from oddsmith.cohorts.assemble import load_cohort
from oddsmith.cohorts.options import TableOptions

pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.errors.OddsmithWarning")


def word(draw):
    return "".join(draw.choice(list("bcdfghjklmnpqrstvwxz"), 9)).title()


def visits(draw, patients, most):
    """Each row's patient, and a table of their age, sex, a result that varies and an outcome."""
    who = np.repeat(np.arange(patients), draw.integers(1 + most // 2, most + 1, patients))
    who = draw.permutation(who) if draw.random() < 0.5 else who
    return who, pl.DataFrame(
        {
            "a": draw.integers(18, 85, patients)[who],
            "b": draw.choice(["ke", "me"], patients)[who],
            "c": draw.gamma(4, 100, len(who)).round(),
            "y": (draw.random(len(who)) < 0.4) * 1,
        }
    )


def cohort_of(table, **options):
    return load_cohort(table, TableOptions.parse({"outcome": "y"} | options))


@pytest.mark.parametrize("seed", range(12))
def test_patients_are_found_however_they_are_named(seed):
    draw = np.random.default_rng(seed)
    patients = int(draw.integers(40, 300))
    who, table = visits(draw, patients, int(draw.choice([3, 8, 30])))
    names = [
        [word(draw) for _ in range(patients)],
        draw.choice(10**8, patients, replace=False),
        np.arange(patients) + 1,
        draw.choice(np.arange(1000, 9999), patients, replace=False),
    ][seed % 4]
    cohort = cohort_of(table.with_columns(q=np.array(names)[who]))
    assert (cohort.group, cohort.data.groups) == ("q", patients)
    assert [column.name for column in cohort.frame.plain] == ["a", "b", "c"]


@pytest.mark.parametrize("seed", range(8))
def test_a_facility_or_drug_is_no_patient(seed):
    draw = np.random.default_rng(seed)
    _, table = visits(draw, 3000, 1)
    count = int(draw.choice([12, 40, 100]))
    shares = 1 / np.arange(1, count + 1) ** (seed % 2)
    which = np.sort(draw.choice(count, len(table), p=shares / shares.sum()))
    own = {
        "q": np.array([word(draw) for _ in range(count)])[which],
        "r": draw.choice(["u", "v", "w"], count)[which],
        "s": draw.integers(20, 900, count)[which],
    }
    cohort = cohort_of(table.with_columns(**own))
    assert cohort.frame.groups is None and "q" in [column.name for column in cohort.frame.plain]


def test_visits_with_no_column_of_patients_stay_together():
    draw = np.random.default_rng(1)
    who, table = visits(draw, 150, 6)
    table = table.with_columns(**{name: draw.normal(160, 9, 150).round(1)[who] for name in "hk"})
    cohort = cohort_of(table)
    assert (cohort.group, cohort.data.groups, len(cohort.frame.plain)) == (None, 150, 5)


def test_a_patient_column_that_is_kept_is_a_warning():
    who, table = visits(np.random.default_rng(1), 50, 30)
    cohort = cohort_of(table.with_columns(q=who), allow="q")
    assert "identifier_kept" in [finding.code for finding in cohort.findings if finding.severity == "warning"]


def contents(path):
    data = path.read_bytes()
    if not zipfile.is_zipfile(path):
        return data.lower()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(archive.read(name) for name in archive.namelist()).lower()


def planted(draw, repeated):
    """A table of visits or of patients, and the texts in it that belong to one or two of them."""
    patients = 150
    who, table = visits(draw, patients, 6 if repeated else 1)
    secrets = []

    def sprinkled(cells, count):
        cells = np.array(cells, object)
        for chosen in draw.choice(patients, (count, 2), replace=False):
            secrets.append(word(draw))
            cells[np.isin(who, chosen[: draw.integers(1, 3)])] = secrets[-1]
        return pl.Series(cells.tolist(), dtype=pl.String)

    names = [f"{word(draw)} {word(draw)}" for _ in range(patients)]
    numbers = 7 * 10**8 + draw.choice(10**8, patients, replace=False)
    secrets += [*(part for name in names for part in name.split()), *map(str, numbers)]
    table = table.with_columns(
        n=np.array(names)[who],
        t=numbers[who],
        few=sprinkled(draw.choice(["hapana", "ndiyo"], len(who)), 2),
        many=sprinkled(draw.choice(["moja", "mbili", "tatu"], len(who)), 25),
        site=sprinkled(draw.choice(["juu", "chini", "kati"], len(who)), 1),
        c=sprinkled(table["c"].cast(pl.String), 1),
    )
    return table, secrets


@pytest.mark.parametrize("seed", range(2))
def test_no_file_holds_what_only_one_or_two_patients_have(seed, tmp_path):
    draw = np.random.default_rng(seed)
    (table, secrets), (later, more) = planted(draw, seed), planted(draw, seed)
    quick = {"compare": "none", "bootstrap": 0, "folds": 3, "model": "logistic"}
    study = om.fit(table, "y", sites="site", subgroups="few,site", docx=True, **quick)
    study.save(tmp_path / "fit")
    tested = om.validate(study.model, later, subgroups="site", update="intercept")
    tested.save(tmp_path / "validate")
    for kind, name in {"calculator": "page.html", "xlsx": "model.xlsx", "sql": "model.sql"}.items():
        study.model.export(kind, tmp_path / name)
    assert [own.results.data.groups is not None for own in (study, tested)] == [bool(seed)] * 2
    written = b"".join(contents(path) for path in tmp_path.rglob("*") if path.is_file())
    assert b"hapana" in written
    assert [secret for secret in secrets + more if secret.lower().encode() in written] == []
