"""Saying what MDL's bins did to the numbers."""

from oddsmith.encoding.frame import Frame
from oddsmith.methods.notes import named

BINNED = "Numbers were cut into bins by Fayyad and Irani's minimum description length rule."


def binning_notes(cuts: dict[str, list[float]], binned: Frame) -> list[str]:
    notes = []
    if uncut := [name for name, own in cuts.items() if not own]:
        notes.append(
            f"MDL found no cut in {named(uncut)}, so the model leaves {'them' if uncut[1:] else 'it'} out. "
            "A number that is cut into fixed bands, or read as categories, stays in."
        )
    if not binned.columns:
        notes.append("No attribute is left: every patient gets the base rate.")
    return notes
