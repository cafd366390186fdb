"""Fonts that can draw a figure's text, whatever its script."""

from functools import cache

from matplotlib import font_manager

MAIN_FONT = "DejaVu Sans"


def families(texts: str) -> list[str]:
    """Matplotlib's own font, then installed fonts for the characters that it lacks."""
    return list(_families(frozenset(letter for letter in texts if not letter.isascii())))


@cache
def _families(letters: frozenset[str]) -> tuple[str, ...]:
    installed = {font.name for font in font_manager.fontManager.ttflist if font.style == "normal"}
    # Matplotlib's last resort has a placeholder for everything, and warns unless it is asked for by name.
    others = sorted(installed, key=lambda name: (name.startswith("Last Resort"), "Sans" not in name, name))
    chosen, lacking = [], set(letters)
    for name in (MAIN_FONT, *others):
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[name])))
        drawn = {letter for letter in lacking if font.get_char_index(ord(letter))}
        if drawn or not chosen:
            chosen.append(name)
        lacking -= drawn
        if not lacking:
            break
    return tuple(chosen)
