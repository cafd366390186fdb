"""Fonts that can draw a figure's text, whatever its script."""

from functools import cache

from matplotlib import font_manager

MAIN_FONT = "DejaVu Sans"


def families(text: str) -> list[str]:
    """Matplotlib's own font, then installed fonts for the letters that it lacks."""
    return list(_families(frozenset(letter for letter in text if not letter.isascii())))


@cache
def _families(letters: frozenset[str]) -> tuple[str, ...]:
    installed = font_manager.fontManager.ttflist
    regular = {font.name for font in installed if (font.weight, font.style) == (400, "normal")}
    # Matplotlib's last resort has a placeholder for every letter, and warns unless it is asked for by name.
    others = sorted(regular, key=lambda name: (name.startswith("Last Resort"), "Sans" not in name, name))
    chosen, lacking = [MAIN_FONT], letters - _drawn_by(MAIN_FONT, letters)
    for name in others:
        if lacking and (drawn := _drawn_by(name, lacking)):
            chosen.append(name)
            lacking -= drawn
    return tuple(chosen)


def _drawn_by(family: str, letters: frozenset[str]) -> set[str]:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
    return {letter for letter in letters if font.get_char_index(ord(letter))}
