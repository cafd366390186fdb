from collections import namedtuple

import pytest

from oddsmith import faers

Simulated = namedtuple("Simulated", "zips truth store")

# Each era, and each quarter with a quirk of its own.
QUARTERS = "2004Q1,2011Q2,2012Q1,2012Q4,2013Q3,2018Q1,2019Q1,2020Q4,2022Q4,2025Q1"


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    simulation = faers.simulate(folder / "zips", QUARTERS, reports=1500, seed=7)
    faers.ingest(simulation.zips, folder / "store")
    return Simulated(simulation.zips, simulation.truth, folder / "store")


@pytest.fixture
def store_of(tmp_path):
    """Ingest quarters that were written by hand, and give the store's path."""

    def ingest(*quarters):
        faers.ingest([quarter.zip(tmp_path) for quarter in quarters], tmp_path / "store")
        return tmp_path / "store"

    return ingest
