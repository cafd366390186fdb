"""The bundled HIV trial, ACTG 175. Its credit and licence are in actg175.txt."""

from pathlib import Path

PATH = Path(__file__).with_name("actg175.csv")
OUTCOME = "progressed"
CREDIT = (
    "AIDS Clinical Trials Group Study 175 (Hammer et al., New England Journal of Medicine 1996), "
    "from the lifelines package (MIT licence, copyright 2017 Cameron Davidson-Pilon)."
)
LABELS = {
    "age": "Age (years)",
    "sex": "Sex",
    "weight_kg": "Weight (kg)",
    "karnofsky": "Karnofsky score",
    "haemophilia": "Haemophilia",
    "injected_drugs": "Injected drugs",
    "symptomatic": "Symptomatic",
    "prior_art": "Prior antiretrovirals",
    "regimen": "Regimen",
    "cd4": "CD4 count (cells/mm³)",
    "cd8": "CD8 count (cells/mm³)",
}
