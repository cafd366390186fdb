"""From a product's name to what is active in it: without salts, esters, strengths and forms."""

import re
from functools import lru_cache

import polars as pl


def _any_of(words: str) -> str:
    return "|".join(words.split())


_WATER = r"ANHYDROUS|\w*HYDRATE|MICRONI[SZ]ED|BASE"
_METALS = r"(?:MONO|DI|TRI|TETRA|HEMI)?(?:SODIUM|POTASSIUM|CALCIUM|MAGNESIUM)"
_PARTNERS = _any_of(r"""
    (?:MONO|DI|TRI)?HYDRO(?:CHLOR|BROM)IDE HCL HBR (?:DI)?CHLORIDE BROMIDE IODIDE
    (?:BI|HEMI)?SUL(?:F|PH)ATE (?:DI)?PHOSPHATE NITRATE (?:BI)?CARBONATE (?:DI)?ACETATE (?:DI)?CITRATE
    (?:BI|HEMI)?TARTRATE SUCCINATE (?:DI)?MALEATE (?:S-)?MALATE (?:DI|HEMI)?FUMARATE OXALATE LACTATE
    (?:DI)?GLUCONATE BENZOATE (?:DI)?ASPARTATE SACCHARATE (?:DI)?MES[YI]LATE BES[YI]LATE
    (?:DI)?TOS[YI]LATE ES[YI]LATE CAMS[YI]LATE NAPS[YI]LATE HYCLATE PAMOATE EMBONATE XINAFOATE TRIFENATATE
    LACTOBIONATE STEARATE ETHYLSUCCINATE (?:DI)?PROPIONATE FUROATE VALERATE BUTYRATE PIVALATE CYPIONATE
    ENANTH?ATE (?:UN)?DECANOATE CAPROATE PALMITATE (?:HEX)?ACETONIDE MOFETIL AXETIL PROXETIL PIVOXIL
    CILEXETIL MEDOXOMIL ETEXILATE (?:DI)?MEGLUMINE TROMETHAMINE TROMETAMOL OLAMINE ERBUMINE ARGININE
    LYSINE PROPANEDIOL HYDROGEN
""")
# With one of these, the partner is half of the drug: calcium acetate is not calcium chloride.
_NOTHING_ALONE = re.compile(
    rf"{_METALS}|{_PARTNERS}|AMMONIUM|ALUMINI?UM|BARIUM|BISMUTH|COPPER|CUPRIC|FERR(?:OUS|IC)|IRON|GALLIUM"
    r"|LANTHANUM|MANGANESE|SILVER|STRONTIUM|ZINC|(?:MONO|DI)?M?ETHYL|DIROXIMEL|BENZYL|AMYL|GLYCERYL|EDETATE"
    r"|ACID"
)
_ADDED = re.compile(rf"{_METALS}|{_PARTNERS}")
_ANION = re.compile(rf"{_METALS} (\w+)ATE|(.+)IC ACID")

_UNITS = r"(?:MGS?|MCG|UG|GM?|ML|I?U|UNITS?|MEQ|HRS?|H|DAY|DOSE)\b|%"
_STRENGTH = rf"[0-9][0-9.,/-]* ?(?:{_UNITS})(?: ?/ ?[0-9.]* ?(?:{_UNITS}))*|/[0-9]{{6,}}/"
_FORMS = _any_of(r"""
    TABLETS? TABS? CAPSULES? CAPS? CAPLETS? INJECTIONS? INJECTABLE INJ INFUSION SOLUTION SOLN SUSPENSION
    SYRUP CREAM OINTMENT GEL PATCH(?:ES)? SPRAY DROPS POWDER INHALER INHALATION PEN SYRINGE VIAL ORAL
    INTRAVENOUS IV TOPICAL NASAL OPHTHALMIC TRANSDERMAL CHEWABLE (?:FILM|ENTERIC)[-\s]COATED FOR USP NOS
    UNKNOWN UNSPECIFIED (?:EXTENDED|DELAYED|SUSTAINED|PROLONGED|CONTROLLED|MODIFIED)[-\s]RELEASE ER XR XL
    SR CR
""")


@lru_cache(maxsize=200_000)
def moiety(ingredient: str) -> str:
    """An ingredient without its salt, ester or water. A combination's parts come in alphabetical order."""
    return "\\".join(sorted({_one_moiety(part.split()) for part in ingredient.split("\\")} - {""}))


def _one_moiety(words: list[str]) -> str:
    """FDA writes the active part first: ALENDRONATE SODIUM, but SODIUM CHLORIDE."""
    while len(words) > 1 and re.fullmatch(_WATER, words[-1]) and words[-2] != "CHLORAL":
        words = words[:-1]
    active = list(words)
    while active and _ADDED.fullmatch(active[-1]):
        active.pop()
    return " ".join(words if all(map(_NOTHING_ALONE.fullmatch, active)) else active).rstrip(",")


def one_form(name: str, known: set[str]) -> str:
    """VALPROIC ACID and SODIUM VALPROATE as VALPROATE, or failing that as the acid, if it is among the `known`."""

    def settled(part: str) -> str:
        found = _ANION.fullmatch(part)
        stem = found and (found[1] or found[2])
        if not stem or _ADDED.fullmatch(f"{stem}ATE"):
            return part
        return next((form for form in (f"{stem}ATE", f"{stem}IC ACID") if form in known), part)

    return "\\".join(sorted(set(map(settled, name.split("\\")))))


def any_salt(name: str) -> str:
    """A pattern for the words of `name` with any salt or none, as an acid or as its anion."""
    active = moiety(name) or name
    stem = re.fullmatch(r"(?:SODIUM )?(.{3,})(?:ATE|IC|IC ACID)", active)
    # Citric acid is not every citrate.
    if not stem or _ADDED.fullmatch(f"{stem[1]}ATE".split()[-1]):
        return f"{pl.escape_regex(name)}|{pl.escape_regex(active)}"
    return f"{pl.escape_regex(name)}|{pl.escape_regex(stem[1])}(?:ATE|IC)"


def without_form(name: pl.Expr) -> pl.Expr:
    """A name without what is in brackets, its strength and its form: "FOSAMAX 70MG TABLETS" is FOSAMAX."""
    bare = name.str.replace_all(rf"\([^)]*\)?|\[[^\]]*\]?|{_STRENGTH}|\b(?:{_FORMS})\b", " ")
    return bare.str.replace_all(r"\s+", " ").str.strip_chars(" ,;:./-)").replace("", None)
