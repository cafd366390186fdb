"""How long the app's page of columns takes to appear, beside `check`."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks import timing

ROWS = 100_000


def cases():
    random = np.random.default_rng(0)
    columns = {"id": [f"P{row:06}" for row in range(ROWS)], "died": random.binomial(1, 0.2, ROWS)}
    columns |= {f"measure {n}": random.gamma(4, 20, ROWS).round(1) for n in range(20)}
    columns |= {f"category {n}": random.choice(["north", "south", "east", "west"], ROWS) for n in range(8)}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "simulated.csv")
        pl.DataFrame(columns).write_csv(path)
        check = timing.oddsmith("check", path, "--json", repeats=3)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        ours = min((_first_file(page, path) for _ in range(3)), key=lambda timed: timed.seconds)
    assert ours.result == [column["role"] for column in json.loads(check.result)["columns"]]
    task = f"The app's columns page, {ROWS:,} x {len(columns)}, from the click"
    yield timing.compare(task, ours, {"`oddsmith check`": check}, agreement="the same roles", at_least=0.5)


def _first_file(page, path):
    """In an app that has just started, with the upload and the drawing of the page."""

    def open_table():
        with page.expect_navigation():
            page.get_by_role("button", name="Open the table").click()
        return page.evaluate("[...document.querySelectorAll('[name^=role-]')].map(each => each.value)")

    command = [sys.executable, "-m", "oddsmith", "app", "--no-browser", "--folder", path.with_name("studies")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app:
        try:
            page.goto(app.stdout.readline())
            page.get_by_label("The table").set_input_files(path)
            return timing.call(open_table, repeats=1)
        finally:
            app.terminate()
