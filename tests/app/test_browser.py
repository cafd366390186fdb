"""The real server, driven as a user would. Each result is compared with that of the command that its page shows."""

import json
import shutil
import tomllib
import zipfile

import numpy as np
import polars as pl
import pytest

from oddsmith.app.copies import MOST_UPLOADED
from oddsmith.datasets.clinic import clinic_export

QUICK = {"folds": "3", "bootstrap": "0", "compare": "none"}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def fill(page, **boxes):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for name, text in boxes.items():
        page.fill(f'[id="{name}"]', text)


def open_table(page, path):
    page.get_by_label("The table").set_input_files(path)
    press(page, "Open the table")


def settle(page, path):
    open_table(page, path)
    page.get_by_label("Role of status").select_option("outcome")
    press(page, "Check again")
    press(page, "The event is 'died'")
    press(page, "It means missing")


def finished(page):
    page.wait_for_selector("a:text('Read the report'), .problem, #questions")
    assert "/studies/" in page.url, page.inner_text("main")[:600]


def download(page, role, name):
    with page.expect_download() as started:
        page.get_by_role(role, name=name).click()
    return started.value.path()


def content(path):
    """An Office file is a zip, which holds the time at which it was written."""
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name != "docProps/core.xml"}


def contents(folder):
    return {path.name: content(path) for path in folder.iterdir()}


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.evaluate("document.documentElement.scrollWidth") <= 360


def unlabelled(page):
    return page.evaluate(
        """[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
        .filter(each => !each.labels.length && !each.ariaLabel).map(each => each.name)"""
    )


@pytest.fixture
def earlier(app, clinic, cli):
    """A study that the command line wrote."""
    if not (app.folder / "earlier").exists():
        flags = [
            "--event=died",
            "--na=age=999",
            "--model=points",
            "--folds=3",
            "--bootstrap=0",
            "--compare=none",
        ]
        assert cli("fit", clinic(), "--outcome=status", *flags, "--out", app.folder / "earlier").code == 0
    return app.folder / "earlier"


def reopen(page):
    page.goto(page.url.split("/studies/")[0])
    page.get_by_role("link", name="earlier", exact=True).click()
    page.wait_for_selector("#command")


def test_from_a_file_to_a_report(page, app, clinic, repeat):
    path = clinic("Клиника 2024.csv")
    settle(page, path)
    assert "KLA-" not in page.content()
    assert page.locator("tr:has-text('Patient ID') svg").count() == 0
    ages = page.locator("tr:has(bdi:text-is('age'))")
    assert ages.locator("svg").count() == 1
    assert "18 to 79" in ages.inner_text() and "20 gaps" in ages.inner_text()
    assert not unlabelled(page)

    page.get_by_label("Role of weight").select_option("left out")
    fill(page, **QUICK, out="first")
    page.get_by_role("button", name="Fit the model").dblclick()
    finished(page)
    ours = app.folder / "first"
    assert page.inner_text("#command") == (
        "oddsmith fit 'Клиника 2024.csv' --na age=999 --outcome status --event died --exclude weight "
        "--compare none --folds 3 --bootstrap 0 --docx --out first"
    )
    assert contents(ours) == contents(repeat(page, path))
    assert download(page, "link", "Word file").read_bytes() == (ours / "report.docx").read_bytes()

    # Back, and the same button again, leads to the same study.
    written = (ours / "results.json").stat().st_mtime_ns
    page.go_back()
    fill(page, **QUICK, out="first")
    page.get_by_label("Role of weight").select_option("left out")
    press(page, "Fit the model")
    finished(page)
    assert (ours / "results.json").stat().st_mtime_ns == written
    headline = json.loads((ours / "results.json").read_bytes())["verdict"]["headline"]
    page.get_by_role("link", name="Read the report").click()
    page.wait_for_selector("#summary")
    assert headline in page.inner_text("#summary")


def test_follow_up_and_weights(page, app, clinic, repeat):
    random = np.random.default_rng(1)
    path = clinic(days=random.integers(1, 900, 500), share=random.choice([1, 2.5, 4], 500))
    settle(page, path)
    page.get_by_label("Role of days").select_option("follow-up time")
    fill(page, **QUICK, horizon="365")
    page.select_option("#weights", "share")
    page.uncheck("#docx")
    press(page, "Fit the model")
    finished(page)
    results = json.loads((app.folder / "clinic-status/results.json").read_bytes())
    assert (results["weights"], results["options"]["horizon"]) == ("share", 365)
    assert contents(app.folder / "clinic-status") == contents(repeat(page, path))


def test_bad_input_is_shown_beside_its_field_and_loses_no_choice(page, app, clinic, cli, earlier):
    path, before = clinic(), contents(earlier)
    settle(page, path)
    page.get_by_label("Role of weight").select_option("left out")
    fill(page, subgroups="sight", folds="5")
    press(page, "Fit the model")
    page.reload()
    said = cli("check", path, "--subgroups", "sight").err
    assert said == f"Error: {page.inner_text('#subgroups-error')}\n"
    assert page.get_by_label("Role of weight").input_value() == "left out"
    assert [page.input_value(box) for box in ("#subgroups", "#folds", "#event")] == ["sight", "5", "died"]
    page.wait_for_selector("#subgroups:focus")

    fill(page, subgroups="", out="earlier")
    press(page, "Fit the model")
    assert "already something called 'earlier'" in page.inner_text("#out-error")
    fill(page, out="../outside")
    press(page, "Fit the model")
    assert "plain name" in page.inner_text("#out-error")
    assert contents(earlier) == before and not (app.folder.parent / "outside").exists()


def test_two_tabs_back_and_the_keyboard(page, clinic):
    open_table(page, clinic())
    other = page.context.new_page()
    other.goto(page.url)
    for tab, outcome in ((page, "status"), (other, "sex")):
        tab.focus("#outcome")
        tab.keyboard.type(outcome)
        tab.keyboard.press("Tab")
        with tab.expect_navigation():
            tab.keyboard.press("Enter")
    page.reload()
    assert page.inner_text("#command") == "oddsmith check clinic.csv --outcome status"
    assert other.inner_text("#command") == "oddsmith check clinic.csv --outcome sex"

    # Enter in a box answers no question.
    with page.expect_navigation():
        page.press("#event_name", "Enter")
    assert "--event" not in page.inner_text("#command")
    press(page, "The event is 'died'")
    second_half_of_a_double_click = "new MouseEvent('click', {detail: 2, bubbles: true, cancelable: true})"
    assert not page.evaluate(
        f"document.querySelector('[name=choice]').dispatchEvent({second_half_of_a_double_click})"
    )
    press(page, "It is real")
    press(page, "Undo Codes that are real values: age=999")
    page.get_by_label("Role of site").select_option("outcome")
    press(page, "Check again")
    assert page.inner_text("#command") == "oddsmith check clinic.csv --outcome site"
    page.go_back()
    assert page.inner_text("#command") == "oddsmith check clinic.csv --outcome status --event died"


def test_cancelling_the_demo_leaves_nothing_and_keeps_the_choices(page, app):
    press(page, "Try the demo, an HIV trial")
    fill(page, repeats="100", folds="100", jobs="1")
    press(page, "Fit the model")
    page.wait_for_selector("#stage:text('Cross-validating')")
    page.wait_for_selector("progress[value]")
    press(page, "Cancel")
    page.wait_for_selector(".problem:has-text('Cancelled')")
    assert page.input_value("#repeats") == "100"
    assert not list(app.folder.glob("actg175*"))


def test_an_earlier_study_reopens_and_exports(page, earlier, repeat):
    for kind in ("Calculator", "Score card", "Excel workbook", "SQL query"):
        reopen(page)
        page.get_by_role("link", name=kind).click()
        if kind == "Excel workbook":
            page.fill("#rows", "0")
            press(page, "Download")
            assert "--rows cannot be '0'" in page.inner_text("#rows-error")
            page.fill("#rows", "7")
            press(page, "Update the command")
            assert "--rows 7" in page.inner_text("#command")
        assert content(download(page, "button", "Download")) == content(repeat(page, earlier))
    reopen(page)
    assert page.inner_text("#command") == "oddsmith fit --study earlier/study.toml --out earlier-again"


def test_a_follow_up_list(page, app, earlier, clinic, repeat):
    path = clinic("due.csv", seed=1)
    reopen(page)
    page.get_by_label("Patients to score").set_input_files(path)
    press(page, "Open to score")
    page.select_option("#by", "site")
    press(page, "Score the patients")
    assert "--by needs --top" in page.inner_text("#by-error")
    fill(page, top="5", columns="Patient ID")
    press(page, "Score the patients")
    listed = download(page, "link", "Download scored.xlsx")
    assert "Scored 500 of 500 rows" in page.inner_text("main")
    assert "--top 5 --by site --columns 'Patient ID'" in page.inner_text("#command")
    assert content(listed) == content(repeat(page, earlier, path))
    assert not list(app.folder.rglob("*.xlsx")) and not list(app.folder.rglob("*.csv"))


def test_validating_on_another_file(page, app, earlier, clinic, repeat):
    path = clinic("later.csv", seed=2)
    reopen(page)
    page.get_by_label("Patients with their outcomes").set_input_files(path)
    press(page, "Open to validate")
    page.select_option("#update", "intercept")
    fill(page)
    page.uncheck("#docx")
    press(page, "Validate the model")
    finished(page)
    ours = contents(app.folder / "earlier-on-later")
    assert ours.keys() == {"model.json", "report.html", "results.json"}
    assert ours == contents(repeat(page, earlier, path))


def test_from_dated_tables_to_a_model(page, app, cli, repeat, tmp_path, tmp_path_factory):
    export = tmp_path_factory.mktemp("records") / "export"
    export.mkdir()
    for name, table in clinic_export(patients=700).items():
        table.write_csv(export / f"{name}.csv")
    page.get_by_label("The export").set_input_files(sorted(export.iterdir()))
    press(page, "Open the export")
    assert not unlabelled(page)
    page.select_option('[id="outcome.from"]', "Results")
    fill(
        page,
        **{
            "outcome.text": "Result",
            "outcome.opens": "50",
            "outcome.closes": "270",
            "outcome.at_least": "1000",
        },
    )
    press(page, "Preview the cohort")
    assert "must begin after predict_after" in page.inner_text('[id="outcome.text-error"]')
    fill(page, **{"outcome.opens": "150", "predictors.1.text": "zz"})
    press(page, "Preview the cohort")
    assert "no column 'zz'" in page.inner_text('[id="predictors.1.name-error"]')
    fill(page, **{"predictors.1.text": "Sex"})
    press(page, "Preview the cohort")
    assert page.locator(".preview tbody tr").count() == 8 and fits_a_phone(page)

    # The form holds just what the draft does, and the outcome.
    recipe = shutil.copy(download(page, "link", "Download recipe.toml"), export.with_name("recipe.toml"))
    cli("cohort", export, "--draft", tmp_path / "draft.toml")
    outcome = {"from": "Results", "first": "Result", "between": [150, 270], "at_least": 1000}
    drafted = tomllib.loads((tmp_path / "draft.toml").read_text())
    assert tomllib.loads(recipe.read_text()) == drafted | {"outcome": outcome}
    assert content(download(page, "link", "Download cohort.csv")) == content(repeat(page, export, recipe))

    page.goto(app.origin)
    page.get_by_label("The export").set_input_files(sorted(export.iterdir()))
    page.get_by_label("An earlier recipe").set_input_files(recipe)
    press(page, "Open the export")
    press(page, "Go on")
    assert page.get_by_label("Role of Facility").input_value() == "left out"
    fill(page, **QUICK, out="dated")
    page.uncheck("#docx")
    press(page, "Fit the model")
    finished(page)
    flags = [f"--{name}={value}" for name, value in QUICK.items()]
    cli("fit", "export", "--recipe", recipe, *flags, "--out", "dated")
    assert contents(app.folder / "dated") == contents(tmp_path / "dated")
    assert content(repeat(page) / "model.json") == content(app.folder / "dated/model.json")


def test_too_large_a_file_is_refused_before_it_is_sent(page, tmp_path):
    with (tmp_path / "large.csv").open("wb") as sparse:
        sparse.truncate(MOST_UPLOADED + 1)
    page.get_by_label("The table").set_input_files(tmp_path / "large.csv")
    assert "over 1 GB" in page.evaluate("document.getElementById('table').validationMessage")
    (tmp_path / "large.csv").unlink()


def test_a_wide_table_of_awkward_names(page, tmp_path):
    names = [
        "Количество лимфоцитов при постановке на учёт",
        "治疗开始之前的体重" * 6,
        "عدد الزيارات",
        "x" * 120,
    ]
    names.append('"><img src=x onerror=alert(1)>, {{ 7 * 7 }} $(id)')
    random = np.random.default_rng(0)
    columns = {f"{names[n % 5]} {n}": random.normal(size=60).round(2) for n in range(200)}
    pl.DataFrame(columns).write_csv(tmp_path / "wide.csv")
    open_table(page, tmp_path / "wide.csv")
    assert page.locator(".columns tbody th").all_inner_texts() == list(columns)
    assert fits_a_phone(page)
    page.get_by_label("Find a column").fill("(ID) 199")
    page.locator("tbody tr:visible select").last.select_option("left out")
    for _ in range(2):  # The second time, the name has been through a text box.
        press(page, "Check again")
    assert page.locator("tr.left-out th").all_inner_texts() == [list(columns)[199]]
    assert not page.locator("img, .problem").count()
