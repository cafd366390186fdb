import pickle
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import polars as pl
import pytest

from oddsmith import faers
from oddsmith.errors import InputError
from oddsmith.faers import ingestion, sources
from tests.faers.by_hand import Quarter, contents, drug, write_zip
from tests.outside import shared

EXCERPTS = ["aers_ascii_2004q1.zip", "2012q4", "faers_ascii_2017q2.zip", "2020q3", "faers_ascii_2022Q4.zip"]


def one_case(name, drug_name="A"):
    return Quarter(name).report(1, drug(drug_name))


@pytest.mark.parametrize("excerpt", EXCERPTS)
def test_real_excerpts_are_stored_line_for_line(tmp_path, excerpt):
    path = shared(f"faers/{excerpt}")
    (quarter,) = faers.ingest(path, tmp_path / "store")
    if path.is_file():
        shutil.unpack_archive(path, path := tmp_path / "unpacked")
    files = {file.name: file for file in path.rglob("*") if file.suffix.lower() == ".txt"}
    assert {account.file for account in quarter.manifest.files} == set(files)
    for account in quarter.manifest.files:
        records = files[account.file].read_bytes().splitlines()[account.table != "deleted" :]
        keys = [int(record.split(b"$")[0]) for record in records if record.strip()]
        assert (account.lines, account.stored, account.set_aside) == (len(records), len(keys), 0)
        assert faers.Store(tmp_path / "store").scan(account.table).collect().to_series().to_list() == keys


def test_duckdb_and_polars_read_all_eras_as_one_table(simulated):
    pattern = f"{simulated.store}/quarter=*/demo/*.parquet"
    counted = duckdb.execute(
        "select quarter, count(sex) > 0, count(*) from read_parquet(?) group by 1", [pattern]
    )
    assert sorted(counted.fetchall()) == [(q, True, 1500) for q in faers.Store(simulated.store).manifests]
    assert pl.scan_parquet(pattern, hive_partitioning=True).collect()["quarter"].n_unique() == 10


def test_any_order_a_second_time_and_unpacked_give_the_same_store(simulated, tmp_path):
    zips = simulated.zips[1::3]
    faers.ingest(zips, tmp_path / "one")
    for path in reversed(zips):
        shutil.unpack_archive(path, tmp_path / "unpacked" / path.stem)
        faers.ingest(tmp_path / "unpacked" / path.stem, tmp_path / "other [1]", jobs=1)
    again = faers.ingest([*zips, tmp_path / "unpacked"], tmp_path / "other [1]")
    assert [quarter.status for quarter in again] == ["unchanged"] * 3
    assert contents(tmp_path / "one") == contents(tmp_path / "other [1]")
    assert faers.cohort(tmp_path / "other [1]").table.equals(faers.cohort(tmp_path / "one").table)


def test_a_republished_quarter_replaces_the_old_one(store_of, tmp_path):
    store = store_of(one_case("2020Q1", "OLD"))
    assert faers.ingest(one_case("2020Q1", "NEW").zip(tmp_path), store)[0].status == "replaced"
    assert faers.cohort(store).table["drug"].to_list() == ["NEW"]


def test_a_simulated_quarter_never_replaces_a_real_one(store_of, simulated):
    store = store_of(one_case("2004Q1"))
    with pytest.raises(InputError, match="is simulated, and would replace FDA's 2004Q1"):
        faers.ingest(simulated.zips[0], store)


def test_a_quarter_that_lost_a_file_is_named_and_then_restored(store_of):
    store = store_of(one_case("2020Q1"))
    whole = contents(store)
    next(store.glob("*/outc/*.parquet")).unlink()
    with pytest.raises(InputError, match=r"has lost or changed files\. Ingest 2020Q1 again"):
        faers.cohort(store)
    assert contents(store_of(one_case("2020Q1"))) == whole


DIE_AT = """
import itertools, os, sys
from pathlib import Path
from oddsmith import faers
from oddsmith.faers import ingestion
owner, name = {"write": (ingestion, "_write_part"), "rename": (Path, "rename")}[sys.argv[1]]
real, calls = getattr(owner, name), itertools.count(1)
setattr(owner, name, lambda *a: os._exit(9) if next(calls) == int(sys.argv[2]) else real(*a))
faers.ingest(sys.argv[4:], sys.argv[3], jobs=1)
"""


@pytest.mark.parametrize(
    ("step", "call", "left"),
    [("write", 14, ["NEW", "OLD"]), ("rename", 3, ["NEW"])],
    ids=["while writing", "between the renames of a replacement"],
)
def test_a_kill_leaves_whole_quarters_and_a_rerun_completes(store_of, tmp_path, step, call, left):
    store = store_of(one_case("2020Q2", "OLD"))
    zips = [one_case(quarter, "NEW").zip(tmp_path) for quarter in ("2020Q1", "2020Q2")]
    assert subprocess.run([sys.executable, "-c", DIE_AT, step, str(call), store, *zips]).returncode == 9
    assert faers.Store(store).scan("drug").collect()["drugname"].to_list() == left
    faers.ingest(zips, store)
    faers.ingest(zips, tmp_path / "undisturbed")
    assert contents(store) == contents(tmp_path / "undisturbed")
    assert not [path for path in (store / ".work").iterdir() if path.is_dir()]


def test_two_ingests_at_once_share_the_work(simulated, tmp_path):
    command = [sys.executable, "-m", "oddsmith", "faers", "ingest", *simulated.zips, "--store", tmp_path]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    printed = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert printed.count("added") == printed.count("unchanged") == 10
    assert contents(tmp_path) == contents(simulated.store)


def test_a_quarters_task_can_travel_to_a_cluster(simulated):
    task = (ingestion._try_quarter, sources.read_zip(simulated.zips[0])[0])
    function, source = pickle.loads(pickle.dumps(task))
    assert pickle.loads(pickle.dumps(function(simulated.store, source))).status == "unchanged"


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:5000] + bytes(40) + data[5040:],
        lambda data: data[:5000] + data[6000:],
        lambda data: b"<html>Internal Server Error</html>",
    ],
    ids=["cut short", "overwritten", "hole", "html"],
)
def test_a_damaged_zip_is_refused_by_name_and_the_rest_is_stored(simulated, tmp_path, damage):
    (tmp_path / "bad.zip").write_bytes(damage(simulated.zips[0].read_bytes()))
    with pytest.raises(InputError, match=r"bad.zip is damaged: .*\nThe store has the rest: 2020Q1"):
        faers.ingest([tmp_path / "bad.zip", one_case("2020Q1").zip(tmp_path)], tmp_path / "store")
    assert list(faers.Store(tmp_path / "store").manifests) == ["2020Q1"]


@pytest.mark.parametrize(
    ("stated", "message"),
    [(3_000_000_000, "expands to 3.0 GB, past the limit of 2 GB"), (10, "past its stated size")],
)
def test_a_zip_that_expands_too_far_is_refused(tmp_path, stated, message):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in one_case("2020Q1").files().items():
            archive.writestr(name, content)
        archive.infolist()[0].file_size = stated
    with pytest.raises(InputError, match=message):
        faers.ingest(tmp_path / "big.zip", tmp_path / "store")


def test_member_names_never_become_paths(tmp_path):
    files = {f"../../{Path(name).name}": text for name, text in one_case("2020Q1").files().items()}
    (inner := tmp_path / "a" / "b").mkdir(parents=True)
    path = write_zip(inner / "q.zip", files | {"../note.txt": b"x"}, zipfile.ZIP_STORED)
    assert faers.ingest(path, inner / "store")[0].manifest.total("rows") == 2
    assert not list(tmp_path.rglob("*.txt"))


def test_inputs_that_cannot_be_used_are_explained(tmp_path):
    files, store = one_case("2020Q1").files(), tmp_path / "store"
    lacking = write_zip(tmp_path / "lacking.zip", {name: files[name] for name in files if "OUTC" not in name})
    twice = write_zip(tmp_path / "twice.zip", files | {"DEMO20Q1_new.txt": b""})
    whole, other = write_zip(tmp_path / "whole.zip", files), one_case("2020Q1", "B").zip(tmp_path)
    for paths, target, message in [
        (lacking, store, "lacking.zip has no OUTC for 2020Q1"),
        (twice, store, "twice.zip are the same table"),
        (
            write_zip(tmp_path / "xml.zip", {"xml/1_ADR20Q1.xml": b""}),
            store,
            "holds XML, which oddsmith does not read",
        ),
        ([whole, other], store, "hold different files for 2020Q1"),
        (tmp_path / "absent.zip", store, "absent.zip does not exist"),
        (whole, tmp_path, "holds other files"),
    ]:
        with pytest.raises(InputError, match=re.escape(message)):
            faers.ingest(paths, target)
    assert not store.exists()
