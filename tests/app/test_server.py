"""Who is admitted, what is served, and what is left on disk. Every request goes to the tests' own server."""

import http.client
import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from oddsmith.app.copies import MOST_UPLOADED
from oddsmith.app.forms import Form
from oddsmith.model.predict_options import PredictOptions
from oddsmith.study.options import ExternalOptions, StudyOptions

RESULTS = '{"data": {"name": "a.csv", "outcome": "y", "event": "1", "simulated": false}}'


def admitted(app):
    client = httpx.Client(base_url=app.origin, follow_redirects=True, trust_env=False, timeout=120)
    client.get(app.address).raise_for_status()
    return client


def as_written(app, client, method, path, **headers):
    """httpx would tidy the path, and insist on a body as long as its header says."""
    connection = http.client.HTTPConnection(urlsplit(app.origin).netloc, timeout=120)
    cookie = "; ".join(f"{name}={value}" for name, value in client.cookies.items())
    connection.request(method, path, headers={"Cookie": cookie, **headers})
    response = connection.getresponse()
    return response.status, response.read()


def copies(app):
    return [path.name for path in app.temporary.rglob("*.csv")]


def until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened.")


@pytest.mark.parametrize(
    "path", ["/", "/?token=", "/?token=wröng", "/static/app.js", "/studies/a", "/nothing"]
)
def test_nothing_is_served_without_the_token(app, path):
    cookie = {f"oddsmith-{urlsplit(app.origin).port}": "wrong"}
    for cookies in ({}, cookie):
        assert httpx.get(app.origin + path, cookies=cookies, trust_env=False).status_code == 403
    assert httpx.post(f"{app.origin}/stop", trust_env=False).status_code == 403


def test_another_host_or_origin_is_refused_even_with_the_token(app):
    client, port = admitted(app), urlsplit(app.origin).port
    for host in (f"example.invalid:{port}", "127.0.0.1", f"127.0.0.1.example.invalid:{port}"):
        assert as_written(app, client, "GET", "/?" + urlsplit(app.address).query, Host=host)[0] == 403
    for origin in ("http://example.invalid", "null", f"http://127.0.0.1:{port + 1}"):
        assert client.post("/demo/table", headers={"Origin": origin}).status_code == 403
    assert client.post("/demo/table", headers={"Origin": app.origin}).status_code == 200


def test_no_file_outside_the_folder_is_served(app):
    client, outside, study = admitted(app), app.folder.parent / "outside", app.folder / "study"
    for folder in (outside, study, app.folder.parent):
        folder.mkdir(exist_ok=True)
        (folder / "results.json").write_text(RESULTS)
        (folder / "model.json").write_text("private")
    (study / "patients.csv").write_text("private")
    (study / "report.html").symlink_to(outside / "model.json")
    (app.folder / "link").symlink_to(outside)
    assert client.get("/studies/study/files/results.json").text == RESULTS
    for path in (
        "/studies/study/files/../../outside/model.json",
        "/studies/study/files/..%2f..%2foutside%2fmodel.json",
        "/studies/../files/model.json",
        "/studies/..%2foutside/files/model.json",
        "/studies/link/files/model.json",
        "/studies/study/files/report.html",
        "/studies/study/files/patients.csv",
        "/studies/a%00/files/model.json",
        "/static/../server.py",
    ):
        status, body = as_written(app, client, "GET", path)
        assert status == 404 and b"private" not in body, path


def test_an_upload_stays_in_its_own_folder_and_under_the_limit(app):
    client = admitted(app)
    client.post("/open/table", files={"table": ("../../../escaped.csv", b"a,b\n1,2\n")})
    [copy] = app.folder.parent.rglob("escaped.csv")
    assert copy.parent.name == "export" and copy.parents[2].stat().st_mode & 0o077 == 0
    assert (
        as_written(app, client, "POST", "/open/table", **{"Content-Length": str(MOST_UPLOADED + 1)})[0] == 413
    )
    assert "is empty" in client.post("/open/table", files={"table": ("empty.csv", b"")}).text
    assert "Choose a file first" in client.post("/open/table").text


def test_no_form_offers_a_path_or_a_network_address():
    for options in (StudyOptions, ExternalOptions, PredictOptions):
        offered = {name: options.model_fields[name] for name in Form(options, {}).offered}
        assert not {"scheduler", "recipe", "held_out"} & offered.keys()
        assert not [name for name, field in offered.items() if "Path" in str(field.annotation)]


def test_a_port_in_use_is_explained(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("app", "--no-browser", "--folder", tmp_path, "--port", taken.getsockname()[1])
    assert done.code == 2 and "Try another --port" in done.err


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_copies_and_workers_end_with_the_app(start, clinic, tmp_path):
    opener = tmp_path / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/part && mv {tmp_path}/part {tmp_path}/opened\n')
    opener.chmod(0o700)
    slow = {
        "outcome": "status",
        "event": "died",
        "na": "age=999",
        "repeats": 100,
        "folds": 100,
        "jobs": 1,
        "fit": "",
    }
    with start(tmp_path) as killed:
        client = admitted(killed)
        columns = client.post("/open/table", files={"table": ("first.csv", clinic().read_bytes())}).url
        with ThreadPoolExecutor() as pool:  # A double click starts one fit.
            [job] = set(pool.map(lambda _: client.post(columns, data=slow).url.path, range(2)))
        assert job.startswith("/progress/") and len(list(killed.folder.iterdir())) == 1
        tasks = Path(f"/proc/{killed.process.pid}/task")
        children = [pid for file in tasks.glob("*/children") for pid in file.read_text().split()]
        killed.process.kill()
    assert children and copies(killed) == ["first.csv"]

    def alive(pid):
        try:
            return Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return False

    until(lambda: not any(map(alive, children)))

    with start(tmp_path, "--port", "0", BROWSER=os.fspath(opener)) as first:
        assert not copies(first)
        until((tmp_path / "opened").exists)
        opened = (tmp_path / "opened").read_text().strip()
        assert [httpx.get(opened, trust_env=False).status_code for _ in range(2)] == [302, 403]

        client = admitted(first)
        columns = client.post("/open/table", files={"table": ("second.csv", clinic().read_bytes())}).url
        with start(tmp_path) as second:
            assert copies(second) == ["second.csv"]  # Those of an app that is running are left alone.
        assert second.process.returncode == 0
        client.post(columns, data=slow | {"out": "unfinished"})
        client.post("/stop")
        assert first.process.wait(120) == 0
    assert not list(first.temporary.iterdir()) and not (first.folder / "unfinished").exists()
