"""The score card as one A4 page."""

import math
from itertools import accumulate

from oddsmith.errors import InputError
from oddsmith.exports import wording
from oddsmith.exports.pages import page
from oddsmith.exports.points import REMEDY, Card, build_card
from oddsmith.model.inputs import MOST_HIDDEN
from oddsmith.model.schema import ModelFile
from oddsmith.options import Options

# In CSS pixels: the page inside its margins, and the sizes of type that it may be printed in.
WIDTH, HEIGHT = 718, 1046
TYPE_SIZES = (15, 14, 13, 12, 11, 10, 9)


def render(model: ModelFile, options: Options) -> str:
    card = build_card(model)
    size = next((size for size in TYPE_SIZES if size * _height(model, card, WIDTH / size) <= HEIGHT), None)
    if size is None:
        raise InputError(f"This model has too many answers for a card of one page. {REMEDY}")
    # Rounded up, so that the stated error stays true.
    error = math.ceil((card.largest_error or 0.0) * 1000) / 1000
    return page(
        "card.html",
        model,
        card=card,
        size=size,
        predicted_from=next((reading.first for reading in card.readings if reading.predicted), None),
        error=f"{100 * error:.1f} percentage points" if model.calibrated else f"{error:.3f}",
        most_blanks=_most_blanks(card),
    )


def _most_blanks(card: Card) -> int | None:
    """How many blanks can never hide too much; None where no number of them can."""
    hidden = [question.column.hidden_variance for question in card.questions if question.blank is not None]
    reached = accumulate(sorted(hidden, reverse=True))
    return next((count for count, share in enumerate(reached) if share > MOST_HIDDEN), None)


def _height(model: ModelFile, card: Card, width: float) -> float:
    """A generous guess at the height of card.css's layout. Lengths are in ems."""

    def lines(text: str, room: float) -> int:
        return math.ceil(_length(text) / room)

    height = 21 + 2.2 * lines(wording.subject(model), width / 1.7) + 1.3 * math.ceil(330 / width)
    height += sum(0.8 + 1.3 * lines(caveat, width - 2) for caveat in wording.caveats(model))
    for question in card.questions:
        room, rows, used = 0.72 * width - 4.5, 0, math.inf
        for answer in (
            *(answer for answer, _ in question.answers),
            wording.blank(question.column) + " stop",
        ):
            needed = _length(answer) + 3
            rows, used = (
                (rows + math.ceil(needed / room), needed) if used + needed > room else (rows, used + needed)
            )
        name = lines(f"{wording.label(question.column)} ({wording.unit(question.column)})", 0.24 * width)
        working = 1.1 * lines(wording.working(model, question.column), room / 0.8)
        height += 0.6 + max(working + 1.9 * rows, 1.3 * name + 1.1 * (question.column.kind == "numeric"))
    return height + 3.4 * math.ceil(len(card.readings) / (width // 4.4 - 1))


def _length(text: str) -> float:
    return sum(0.72 if letter.isupper() else 0.56 if letter < "\u1100" else 1.0 for letter in text)
