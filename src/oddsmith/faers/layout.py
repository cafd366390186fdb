"""The one schema of the store, and how the headers of FDA's four layouts map onto it."""

import re
from dataclasses import dataclass

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.quarters import is_legacy

_COLUMNS = {
    "demo": "primaryid caseid caseversion i_f_code event_dt mfr_dt init_fda_dt fda_dt rept_cod auth_num "
    "mfr_num mfr_sndr lit_ref age age_cod age_grp sex e_sub wt wt_cod rept_dt to_mfr occp_cod "
    "reporter_country occr_country foll_seq image death_dt confid",
    "drug": "primaryid drug_seq role_cod drugname prod_ai val_vbm route dose_vbm cum_dose_chr cum_dose_unit "
    "dechal rechal lot_num exp_dt nda_num dose_amt dose_unit dose_form dose_freq",
    "indi": "primaryid drug_seq indi_pt",
    "ther": "primaryid drug_seq start_dt end_dt dur dur_cod",
    "outc": "primaryid outc_cod",
    "reac": "primaryid pt drug_rec_act",
    "rpsr": "primaryid rpsr_cod",
    "deleted": "caseid",
}
KEYS = ("primaryid", "caseid", "caseversion", "drug_seq")
SCHEMAS = {
    table: pl.Schema({name: pl.Int64 if name in KEYS else pl.String for name in names.split()})
    for table, names in _COLUMNS.items()
}
SET_ASIDE = pl.Schema({"file": pl.String, "line": pl.Int64, "reason": pl.String, "text": pl.String})

# The columns that a cohort reads and that every layout has. A quarter needs each of these tables.
NEEDED = {
    "demo": ("primaryid", "caseid", "event_dt", "fda_dt", "age", "age_cod", "sex"),
    "drug": ("primaryid", "drug_seq", "role_cod", "drugname"),
    "indi": ("primaryid", "drug_seq", "indi_pt"),
    "ther": ("primaryid", "drug_seq", "start_dt"),
    "outc": ("primaryid", "outc_cod"),
    "reac": ("primaryid", "pt"),
}

_RENAMED = {
    "isr": "primaryid",
    "case": "caseid",
    "i_f_cod": "i_f_code",
    "gndr_cod": "sex",
    "lot_nbr": "lot_num",
    "outc_code": "outc_cod",
    "indi_drug_seq": "drug_seq",
    "dsg_drug_seq": "drug_seq",
}


@dataclass(frozen=True)
class TableHeader:
    """The fields of one file, in its order and under the store's names."""

    table: str
    names: tuple[str, ...]

    @property
    def stored(self) -> list[str]:
        return [name for name in self.names if name in SCHEMAS[self.table]]

    @property
    def unknown(self) -> list[str]:
        return [name for name in self.names if name not in SCHEMAS[self.table] and name != "caseid"]


DELETED_HEADER = TableHeader("deleted", ("caseid",))


def read_header(line: str, table: str, quarter: str, file: str) -> TableHeader:
    """Map a header line onto the schema, or say which column it lacks."""
    names = [name.strip().lower() for name in line.removeprefix("\ufeff").split("$")]
    # A file that passed through a data frame has a name, such as v13, for the surplus field.
    if re.fullmatch(r"(v\d+)?", names[-1]):
        names.pop()
    names = [_RENAMED.get(name, name) for name in names]
    needed = list(NEEDED.get(table, ["primaryid"]))
    if table == "demo" and not is_legacy(quarter):
        needed.append("caseversion")
    for name in [*needed, *names]:
        if names.count(name) != 1:
            problem = "repeats the" if name in names else "has no"
            raise InputError(
                f"{file} is not FDA's {table.upper()} table: its first line {problem} column {name!r}. "
                "Use the ASCII files as FDA publishes them."
            )
    return TableHeader(table, tuple(names))
