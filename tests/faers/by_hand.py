"""Small quarters written line by line, with FDA's headers."""

import zipfile

LEGACY = {
    "DEMO": "ISR$CASE$I_F_COD$FOLL_SEQ$IMAGE$EVENT_DT$MFR_DT$FDA_DT$REPT_COD$MFR_NUM$MFR_SNDR$AGE$AGE_COD"
    "$GNDR_COD$E_SUB$WT$WT_COD$REPT_DT$OCCP_COD$DEATH_DT$TO_MFR$CONFID$REPORTER_COUNTRY",
    "DRUG": "ISR$DRUG_SEQ$ROLE_COD$DRUGNAME$VAL_VBM$ROUTE$DOSE_VBM$DECHAL$RECHAL$LOT_NUM$EXP_DT$NDA_NUM",
    "INDI": "ISR$DRUG_SEQ$INDI_PT",
    "THER": "ISR$DRUG_SEQ$START_DT$END_DT$DUR$DUR_COD",
    "OUTC": "ISR$OUTC_COD",
    "REAC": "ISR$PT",
    "RPSR": "ISR$RPSR_COD",
}
CURRENT = {
    "DEMO": "primaryid$caseid$caseversion$i_f_code$event_dt$mfr_dt$init_fda_dt$fda_dt$rept_cod$auth_num"
    "$mfr_num$mfr_sndr$lit_ref$age$age_cod$age_grp$sex$e_sub$wt$wt_cod$rept_dt$to_mfr$occp_cod"
    "$reporter_country$occr_country",
    "DRUG": "primaryid$caseid$drug_seq$role_cod$drugname$prod_ai$val_vbm$route$dose_vbm$cum_dose_chr"
    "$cum_dose_unit$dechal$rechal$lot_num$exp_dt$nda_num$dose_amt$dose_unit$dose_form$dose_freq",
    "INDI": "primaryid$caseid$indi_drug_seq$indi_pt",
    "THER": "primaryid$caseid$dsg_drug_seq$start_dt$end_dt$dur$dur_cod",
    "OUTC": "primaryid$caseid$outc_cod",
    "REAC": "primaryid$caseid$pt$drug_rec_act",
    "RPSR": "primaryid$caseid$rpsr_cod",
}
SPELLINGS = {
    "isr": "primaryid",
    "case": "caseid",
    "gndr_cod": "sex",
    "indi_drug_seq": "drug_seq",
    "dsg_drug_seq": "drug_seq",
}


def drug(name, *, indications=(), starts=(), **fields):
    return {"drugname": name, "indications": indications, "starts": starts, "val_vbm": 1, **fields}


class Quarter:
    def __init__(self, name, deleted=None):
        self.name, self.deleted, self.legacy = name, deleted, name < "2012Q4"
        self.headers = LEGACY if self.legacy else CURRENT
        self.lines = {table: [header.encode()] for table, header in self.headers.items()}

    def report(self, caseid, *drugs, version=1, isr=None, outcomes=(), reactions=(), **demo):
        """Add a report. Its first drug is the primary suspect unless `role_cod` says otherwise."""
        key = {"primaryid": isr or f"{caseid}{version}", "caseid": caseid}
        self.row("DEMO", **key, caseversion=version, **demo)
        for seq, fields in enumerate(drugs, 1):
            row = {**key, "drug_seq": seq, "role_cod": "C" if seq > 1 else "PS", **fields}
            self.row("DRUG", **row)
            for term in row["indications"]:
                self.row("INDI", **row, indi_pt=term)
            for start in row["starts"]:
                self.row("THER", **row, start_dt=start)
        for code in outcomes:
            self.row("OUTC", **key, outc_cod=code)
        for term in reactions:
            self.row("REAC", **key, pt=term)
        return self

    def row(self, table, **fields):
        names = [SPELLINGS.get(name, name) for name in self.headers[table].lower().split("$")]
        return self.raw(table, "$".join(str(fields.get(name, "")) for name in names) + "$" * self.legacy)

    def raw(self, table, line):
        self.lines[table].append(line if isinstance(line, bytes) else line.encode())
        return self

    def files(self):
        files = {
            f"ascii/{t}{self.name[2:]}.txt": b"\r\n".join([*lines, b""]) for t, lines in self.lines.items()
        }
        if self.deleted is not None:
            files[f"Deleted/DELETE{self.name[2:]}.txt"] = "\n".join(map(str, [" ", *self.deleted])).encode()
        return files

    def zip(self, folder):
        return write_zip(folder / f"{self.name}.zip", self.files())


def write_zip(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def contents(store):
    """Every file of a store that a reader can see."""
    files = [path for path in store.rglob("*") if path.is_file() and ".work" not in path.parts]
    return {path.relative_to(store): path.read_bytes() for path in files}
