"""Downloads from a server that the test starts on the loopback interface, and that misbehaves to order."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oddsmith import faers
from oddsmith.errors import InputError
from oddsmith.faers import downloads
from tests.faers.by_hand import Quarter, drug

PAGE = b"<html><body>Internal Server Error</body></html>"
NAME = "faers_ascii_2018q4.zip"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.removeprefix("/")
        server.requests.append((name, self.headers["Range"]))
        server.encodings.add(self.headers["Accept-Encoding"])
        if name not in server.files:
            return self.answer(500, PAGE)
        fault, whole = server.faults.pop(0) if server.faults else None, server.files[name]
        if fault in ("500", "page"):
            return self.answer(500 if fault == "500" else 200, PAGE)
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and fault != "no range" else 0
        if start >= len(whole):
            return self.answer(416, b"")
        headers = {"Content-Range": f"bytes {start}-{len(whole) - 1}/{len(whole)}"} if start else {}
        sent = {"cut": 300, "stall": 300, "silent": 0}.get(fault)
        self.answer(206 if start else 200, whole[start:], headers, sent)
        if fault in ("stall", "silent"):
            server.finished.wait()
        return None

    def answer(self, status, body, headers=None, sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(downloads, "FIRST_PAUSE_SECONDS", 0)
    names = {"2012Q3": "aers_ascii_2012q3.zip", "2018Q4": NAME, "2019Q1": "faers_ascii_2019Q1.zip"}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {
            name: Quarter(q).report(1, drug("A")).zip(tmp_path).read_bytes() for q, name in names.items()
        }
        server.requests, server.encodings, server.faults, server.finished = [], set(), [], threading.Event()
        server.url, server.out = f"http://127.0.0.1:{server.server_port}", tmp_path / "zips"
        server.fetch = lambda quarters, **options: faers.download(
            quarters, server.out, base_url=server.url, **options
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.finished.set()
        server.shutdown()


def test_both_prefixes_and_spellings_are_found_and_then_skipped(server):
    first = server.fetch("2012Q3,2018Q4..2019Q1")
    assert [one.path.read_bytes() for one in first] == list(server.files.values())
    assert server.encodings == {"identity"}
    first[2].path.rename(server.out / "faers_ascii_2019Q1.zip")
    server.requests.clear()
    assert {one.status for one in server.fetch("2012Q3,2018Q4..2019Q1")} == {"already complete"}
    assert not server.requests


@pytest.mark.parametrize(
    ("faults", "ranges"),
    [
        (["cut", "cut"], [None, "bytes=300-", "bytes=600-"]),
        (["stall"], [None, "bytes=300-"]),
        (["cut", "no range"], [None, "bytes=300-"]),
        (["cut", "500"], [None, "bytes=300-", "bytes=300-"]),
        (["page"], [None, None]),
    ],
    ids=str,
)
def test_a_broken_transfer_ends_in_the_right_file(server, faults, ranges):
    server.faults = list(faults)
    (done,) = server.fetch("2018Q4", timeout=0.5 if "stall" in faults else 30, retries=1)
    assert done.path.read_bytes() == server.files[NAME]
    assert [asked for name, asked in server.requests if name == NAME] == ranges
    assert not list(server.out.glob("*.part"))


def test_a_later_run_resumes(server):
    server.faults = ["cut", "silent"]
    with pytest.raises(InputError, match=r"Could not download 2018Q4: the server was silent for 0\.5 s"):
        server.fetch("2018Q4", timeout=0.5, retries=0)
    assert not list(server.out.glob("*.zip"))
    assert server.fetch("2018Q4")[0].path.read_bytes() == server.files[NAME]
    assert server.requests[-1] == (NAME, "bytes=300-")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (f"{NAME}.part", b"of another edition"),
        (f"{NAME}.part", bytes(9000)),
        (NAME, b"PK"),
        (f"{NAME}.part", None),
    ],
    ids=["stale part", "overlong part", "damaged zip", "whole part"],
)
def test_what_an_earlier_run_left_is_checked(server, name, content):
    server.out.mkdir()
    (server.out / name).write_bytes(content or server.files[NAME])
    assert server.fetch("2018Q4")[0].path.read_bytes() == server.files[NAME]


def test_a_missing_quarter_is_named_and_the_others_are_kept(server):
    with pytest.raises(
        InputError, match=r"2018Q3: the server answered HTTP 500 .*\(attempts: 3\).\n1 of 2 quarters"
    ):
        server.fetch("2018Q3..2018Q4", retries=2)
    assert [path.name for path in server.out.glob("*.zip*")] == [NAME]


def test_a_server_that_is_down_is_not_asked_for_every_quarter(server):
    with pytest.raises(InputError, match=r"Not tried: 2004Q3\.\.2010Q4"):
        server.fetch("2004..2010", retries=0)


def test_a_zip_of_another_quarter_or_of_no_end_is_not_kept(server, monkeypatch):
    server.files[NAME] = server.files["faers_ascii_2019Q1.zip"]
    with pytest.raises(InputError, match="not a sound zip of 2018Q4"):
        server.fetch("2018Q4")
    monkeypatch.setattr(downloads, "MAX_ZIP_BYTES", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        server.fetch("2019Q1")
    assert not list(server.out.glob("*.zip"))


@pytest.mark.parametrize(
    ("quarters", "message"),
    [
        ("2018Q5", "'2018Q5' is not a quarter or a range. Write 2018Q4 or 2004Q1..2018Q4."),
        ("2018Q4..2004Q1", "runs backwards. Write 2004Q1..2018Q4."),
        ("2003Q4", "Its quarters start at 2004Q1."),
        ("2099Q1", "FDA cannot have published 2099Q1 yet."),
    ],
)
def test_impossible_quarters_are_refused_before_any_request(server, cli, quarters, message):
    outcome = cli("faers", "download", quarters, "--out", server.out, "--base-url", server.url)
    assert (outcome.code, server.requests) == (2, [])
    assert message in outcome.err


def test_the_first_list_of_deletions_is_offered(server, cli, monkeypatch):
    command = ["faers", "download", "2018Q4", "--out", server.out, "--base-url", server.url]
    offered = cli(*command)
    assert "Add --deletions" in offered.err
    assert "2019Q1" not in offered.out
    assert cli(*command, "--no-deletions").err == ""
    assert "2019Q1   downloaded" in cli(*command, "--deletions").out

    class Terminal:
        isatty = staticmethod(lambda: True)
        readline = staticmethod(lambda: "y\n")

    monkeypatch.setattr(sys, "stdin", Terminal)
    monkeypatch.setattr(sys.stderr, "isatty", Terminal.isatty)
    assert "2019Q1   already complete" in cli(*command).out
