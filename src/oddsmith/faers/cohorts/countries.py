"""Countries are names in legacy reports and two-letter codes later. A cohort uses the codes."""

import re
import unicodedata
from functools import cache

import polars as pl

from oddsmith.tables.distinct import Distinct

EUROPE = "EU"
"""Some senders write this for any member state. It is no country."""

# ISO 3166 keeps no record of a name that changed while the code stayed.
_RENAMED = {
    "Turkey": "TR",
    "Swaziland": "SZ",
    "Cape Verde": "CV",
    "Libyan Arab Jamahiriya": "LY",
    "Macedonia, the former Yugoslav Republic of": "MK",
    "Palestinian Territory, Occupied": "PS",
}


def country(names: pl.Series) -> pl.Series:
    """The code of each country. A name that ISO 3166 lacks stays as it was written."""
    distinct = Distinct(names)
    codes = [_code(name.strip().upper()) for name in distinct.texts]
    return distinct.by_row(pl.Series(codes, dtype=pl.Categorical)).alias(names.name)


@cache
def _code(name: str) -> str | None:
    if name in ("", "COUNTRY NOT SPECIFIED"):
        return None
    if len(name) == 2:
        return name
    return _codes().get(_words(name)) or _codes().get(_words(name.partition("(")[0])) or name


@cache
def _codes() -> dict[frozenset[str], str]:
    import pycountry

    return {_words(name): code for name, code in _RENAMED.items()} | {
        _words(name): place.alpha_2
        for place in [*pycountry.historic_countries, *pycountry.countries]
        for kind in ("name", "official_name", "common_name")
        if (name := getattr(place, kind, None))
    }


def _words(name: str) -> frozenset[str]:
    """FDA and ISO differ in accents, punctuation and the order of words."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().upper()
    return frozenset(re.findall(r"[A-Z]+", plain)) - {"THE", "OF"}
