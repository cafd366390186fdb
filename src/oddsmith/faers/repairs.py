"""Mending the kinds of broken line that FDA has published, by their shape and never by their position.

A repair stands only if every coded field of the result looks like what belongs in its column.
"""

import re
from collections.abc import Iterator

from oddsmith.faers.layout import TableHeader

_SHAPE_OF = {
    r"\d+": "primaryid drug_seq",
    r"\d*": "caseid caseversion foll_seq",
    r"(\d{4,8})?": "event_dt mfr_dt init_fda_dt fda_dt rept_dt death_dt exp_dt start_dt end_dt",
    r"[-\d.]*": "age wt cum_dose_chr dose_amt dur",
    r"[A-Z]?": "i_f_code age_grp e_sub to_mfr confid dechal rechal",
    r"[A-Z]{0,3}": "age_cod sex wt_cod occp_cod dur_cod outc_cod rpsr_cod",
    r"[A-Z]{1,2}": "role_cod",
    r"\d*[A-Z]*": "rept_cod",
    r"[12]": "val_vbm",
    r"(\D\S*)?": "cum_dose_unit dose_unit",
    r"\S{0,10}": "dose_freq",
    r"": "drug_rec_act",
}
_SHAPES = {name: re.compile(shape) for shape, names in _SHAPE_OF.items() for name in names.split()}


def repair(line: str, header: TableHeader, surplus: bool) -> tuple[str, list[list[str]]] | None:
    """What was wrong with a line and the records in it, or None if it is of no known kind.

    `surplus` says whether this file's lines end in one more `$` than its header.
    """
    for fault, records in _readings(line.split("$"), header, surplus):
        if all(_fits(record, header) for record in records):
            return fault, records
    return None


def _readings(fields: list[str], header: TableHeader, surplus: bool) -> Iterator[tuple[str, list[list[str]]]]:
    width = len(header.names)
    if surplus:
        yield "no closing $", [fields]
    if fields[-1]:
        return
    fields = fields[:-1]
    yield "surplus closing $", [fields]
    if surplus:
        # DRUG in 2011Q2 to 2011Q4: the line break is lost, so the next ISR fills the surplus field.
        yield "two records on one line", [fields[:width], fields[width:]]
    if surplus and "mfr_num" in header.names:
        # DEMO in 2012Q1: JP-CUBIST-$E2B0000000182.
        at = header.names.index("mfr_num")
        if len(fields) > width and re.search(r"\d", fields[at + 1]):
            yield "$ inside mfr_num", [[*fields[:at], "$".join(fields[at : at + 2]), *fields[at + 2 :]]]


def _fits(record: list[str], header: TableHeader) -> bool:
    return len(record) == len(header.names) and all(
        _SHAPES[name].fullmatch(value)
        for name, value in zip(header.names, record, strict=True)
        if name in _SHAPES
    )
