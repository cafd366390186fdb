"""Simulated tables as the files of FDA's zips: each era's columns and names, and each quarter's quirks."""

import codecs
import io

import polars as pl

from oddsmith.faers.quarters import (
    FIRST_WITH_COUNTRY,
    FIRST_WITH_DELETIONS,
    FIRST_WITH_INGREDIENTS,
    is_legacy,
)
from oddsmith.faers.sources import SIMULATED

_LEGACY = {
    "demo": "ISR$CASE$I_F_COD$FOLL_SEQ$IMAGE$EVENT_DT$MFR_DT$FDA_DT$REPT_COD$MFR_NUM$MFR_SNDR$AGE$AGE_COD"
    "$GNDR_COD$E_SUB$WT$WT_COD$REPT_DT$OCCP_COD$DEATH_DT$TO_MFR$CONFID$REPORTER_COUNTRY",
    "drug": "ISR$DRUG_SEQ$ROLE_COD$DRUGNAME$VAL_VBM$ROUTE$DOSE_VBM$DECHAL$RECHAL$LOT_NUM$EXP_DT$NDA_NUM",
    "indi": "ISR$DRUG_SEQ$INDI_PT",
    "ther": "ISR$DRUG_SEQ$START_DT$END_DT$DUR$DUR_COD",
    "outc": "ISR$OUTC_COD",
    "reac": "ISR$PT",
    "rpsr": "ISR$RPSR_COD",
}
_CURRENT = {
    "demo": "primaryid$caseid$caseversion$i_f_code$event_dt$mfr_dt$init_fda_dt$fda_dt$rept_cod$auth_num"
    "$mfr_num$mfr_sndr$lit_ref$age$age_cod$age_grp$sex$e_sub$wt$wt_cod$rept_dt$to_mfr$occp_cod"
    "$reporter_country$occr_country",
    "drug": "primaryid$caseid$drug_seq$role_cod$drugname$prod_ai$val_vbm$route$dose_vbm$cum_dose_chr"
    "$cum_dose_unit$dechal$rechal$lot_num$exp_dt$nda_num$dose_amt$dose_unit$dose_form$dose_freq",
    "indi": "primaryid$caseid$indi_drug_seq$indi_pt",
    "ther": "primaryid$caseid$dsg_drug_seq$start_dt$end_dt$dur$dur_cod",
    "outc": "primaryid$caseid$outc_cod",
    "reac": "primaryid$caseid$pt$drug_rec_act",
    "rpsr": "primaryid$caseid$rpsr_cod",
}
_ADDED_IN_2014 = ("auth_num", "lit_ref", "age_grp", "prod_ai", "drug_rec_act")
_SPELLED_IN_2012Q4 = {"lot_num": "lot_nbr", "outc_cod": "outc_code", "rept_dt": " rept_dt"}
# Kept apart from the reader's own table of names, so that a slip in either shows in the tests.
_DRAWN_AS = {"isr": "primaryid", "case": "caseid", "i_f_cod": "i_f_code", "gndr_cod": "sex"}
_DRAWN_AS |= {"indi_drug_seq": "drug_seq", "dsg_drug_seq": "drug_seq"}


def quarter_files(quarter: str, tables: dict[str, pl.DataFrame], deleted: list[int]) -> dict[str, bytes]:
    """The members of a quarter's zip, by name."""
    folder = "ASCII" if quarter == "2013Q3" or quarter >= "2020Q1" else "ascii"
    files = {f"{folder}/{_file_name(t, quarter)}": _text(t, rows, quarter) for t, rows in tables.items()}
    files[f"{folder}/{_file_name(SIMULATED, quarter)}"] = b"Simulated by oddsmith. No report here is real.\n"
    if is_legacy(quarter):
        files[f"{folder}/{_file_name('stat', quarter)}"] = b"Counts of records\n"
    if quarter == FIRST_WITH_DELETIONS:
        files["deleted/AllDeletedCases.txt"], deleted = _list(deleted[::2]), deleted[1::2]
    if quarter >= "2021Q4":
        files[f"Deleted/DELETE{quarter[2:]}.txt"] = b" \n" + _list(deleted)
    elif quarter >= FIRST_WITH_DELETIONS:
        prefix = "deleted/ADR" if quarter < "2020Q1" else "DELETED/ADR" if quarter < "2020Q4" else "Deleted/"
        files[f"{prefix}{quarter[2:]}DeletedCases.txt"] = _list(deleted)
    return files


def _file_name(table: str, quarter: str) -> str:
    stem = f"{table.upper()}{quarter[2:]}" + ("_new" if (table, quarter) == ("demo", "2018Q1") else "")
    return f"{stem}.TXT" if is_legacy(quarter) else f"{stem.lower() if quarter == '2012Q4' else stem}.txt"


def _header(table: str, quarter: str) -> list[str]:
    if is_legacy(quarter):
        return [
            n for n in _LEGACY[table].split("$") if n != "REPORTER_COUNTRY" or quarter >= FIRST_WITH_COUNTRY
        ]
    names = _CURRENT[table].split("$")
    if quarter >= FIRST_WITH_INGREDIENTS:
        return names
    return ["gndr_cod" if name == "sex" else name for name in names if name not in _ADDED_IN_2014]


def _text(table: str, rows: pl.DataFrame, quarter: str) -> bytes:
    header = _header(table, quarter)
    columns = [_DRAWN_AS.get(name.lower(), name.lower()) for name in header]
    if is_legacy(quarter) and (table, quarter) != ("indi", "2004Q1"):
        columns.append("surplus")
    if quarter == "2012Q4":
        header = [_SPELLED_IN_2012Q4.get(name, name) for name in header]
    line_end = "\r\n" if table in ("demo", "drug", "ther") else "\n"
    rows = rows.with_columns(pl.lit(None, pl.String).alias(c) for c in columns if c not in rows.columns)
    body = io.BytesIO()
    rows.select(columns).write_csv(
        body, include_header=False, separator="$", quote_style="never", line_terminator=line_end
    )
    return _with_quirks(table, quarter, ("$".join(header) + line_end).encode() + body.getvalue())


def _with_quirks(table: str, quarter: str, text: bytes) -> bytes:
    if table == "drug" and quarter in ("2011Q2", "2011Q3", "2011Q4"):
        return text.replace(b"$\r\n", b"$", 1)
    if table == "demo" and quarter == "2012Q1":
        return text.replace(b"-2022", b"-$E2B2022", 1)
    if table == "drug" and quarter == "2012Q4":
        return codecs.BOM_UTF8 + text.replace(b"$Tablet$", b"$Comprim\xe9\x7f$", 1)
    return text


def _list(cases: list[int]) -> bytes:
    return "".join(f"{case}\n" for case in cases).encode()
