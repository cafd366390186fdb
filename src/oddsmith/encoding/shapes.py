"""How numbers enter the smooth model: tamed, standardised, and given a line and perhaps a curve.

Every array has one row for each number, and all is learned from the percentiles of the training rows.
"""

from dataclasses import dataclass, replace

import numpy as np

MOST_SKEW = 1.0
# Knots lie at evenly spaced quantiles, moved this share of the way to even spacing so that none tie.
EVENNESS = 0.25


@dataclass(frozen=True)
class Shapes:
    """With x the tamed number, its columns are `mixing` times: 1, x - center, and max(x - knot, 0)^3 for each knot."""

    fill: np.ndarray
    center: np.ndarray
    knots: np.ndarray
    mixing: np.ndarray
    """(numbers, columns, 2 + knots). The first column is the line."""
    limits: np.ndarray | None = None
    """(numbers, 2)."""
    shifts: np.ndarray | None = None
    """The c of ln(number + c), or NaN where no logarithm is taken."""

    def __len__(self) -> int:
        return len(self.fill)

    @property
    def width(self) -> int:
        return self.mixing.shape[1]

    def columns(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """From (numbers, rows) to (numbers, columns, rows)."""
        x = np.where(np.isnan(values), self.fill[:, None], values)
        if self.limits is not None and self.shifts is not None:
            x = _tamed(x, self.limits, self.shifts)
        return np.matmul(self.mixing, _powers(x, self.center, self.knots), out=out)


def lines(ranges: np.ndarray, fill: np.ndarray, center: np.ndarray) -> Shapes:
    """Numbers of a few values span 2. A rare flag's small standard deviation would give it a vast prior."""
    mixing = np.zeros((len(fill), 1, 2))
    mixing[:, 0, 1] = 2 / ranges
    return Shapes(fill, center, np.empty((len(fill), 0)), mixing)


def tame(percentiles: np.ndarray, fill: np.ndarray, knots: int) -> Shapes:
    """Clip, take logarithms where skewed, and bend at so many knots. No number's percentiles may all be equal."""
    limits = _limits(percentiles)
    shifts = _log_shifts(percentiles.clip(limits[:, :1], limits[:, 1:]))
    x = _tamed(percentiles, limits, shifts)
    mean, sd = x.mean(axis=1), x.std(axis=1)
    mixing = np.zeros((len(x), max(knots - 1, 1), 2 + knots))
    mixing[:, 0, 1] = 1 / sd
    center = rounded(mean, sd / 10)
    shapes = Shapes(fill, center, np.empty((len(x), 0)), mixing, limits, shifts)
    if not knots:
        return shapes

    places = x[:, np.linspace(0, x.shape[1] - 1, knots).round().astype(int)]
    places += EVENNESS * (x[:, :1] + (x[:, -1:] - x[:, :1]) * np.linspace(0, 1, knots) - places)
    # A change of unit shifts a logarithm, so its knots are rounded from the lower limit.
    origin = np.where(np.isnan(shifts), 0.0, x[:, 0])[:, None]
    places = origin + rounded(places - origin, np.diff(places).min(axis=1, keepdims=True) / 4)
    bends = _unit_roughness((places - mean[:, None]) / sd[:, None]) / sd[:, None, None] ** 3
    curves = bends @ _powers(x, center, places)[:, 2:]
    z = (x - mean[:, None]) / sd[:, None]
    level, tilt = curves.mean(axis=2), (curves @ z[:, :, None])[:, :, 0] / z.shape[1]
    mixing[:, 1:, 0] = -level - tilt * ((center - mean) / sd)[:, None]
    mixing[:, 1:, 1], mixing[:, 1:, 2:] = -tilt / sd[:, None], bends
    return replace(shapes, knots=places)


def rounded(values: np.ndarray, precision: np.ndarray, way: np.ndarray | float = 0.0) -> np.ndarray:
    """To the largest power of ten within `precision`: the nearest multiple, or by `way` up (1) or down (-1)."""
    digits = -np.floor(np.log10(precision) + 1e-6)
    up, down = 10.0 ** np.maximum(digits, 0), 10.0 ** np.maximum(-digits, 0)
    return np.floor(values * up / down + 0.5 + 1e-6 + np.multiply(way, 0.5 - 1e-5)) * down / up


def _limits(percentiles: np.ndarray) -> np.ndarray:
    """The outer percentiles, rounded inwards so that they are not one patient's own values."""
    ends, inner = percentiles[:, [0, -1]], percentiles[:, [10, -11]]
    room = np.abs(inner - ends)
    return np.where(room > 0, rounded(ends, np.where(room > 0, room / 3, 1.0), np.array([1, -1])), ends)


def _log_shifts(clipped: np.ndarray) -> np.ndarray:
    """The c of least skew among 0, and the 10% quantile and median of the positive values."""
    shifts = np.full(len(clipped), np.nan)
    skewed = np.flatnonzero((clipped[:, 0] >= 0) & (_skew(clipped) > MOST_SKEW))
    if len(skewed):
        x, each = clipped[skewed], np.arange(len(skewed))
        zeros = np.count_nonzero(x == 0, axis=1)[:, None]
        choices = x[each[:, None], zeros + ((x.shape[1] - zeros) * [0.1, 0.1, 0.5]).astype(int)]
        choices = rounded(choices, choices / 10)
        choices[x[:, 0] > 0, 0] = 0.0
        # Two values are equally skewed on any scale, and rounding must not choose among them.
        skews = np.abs(_skew(np.log(x[:, None] + choices[:, :, None]))) + 1e-9 * np.arange(3)
        shifts[skewed] = choices[each, skews.argmin(axis=1)]
    return shifts


def _skew(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=-1, keepdims=True)
    squares = centred * centred
    return (squares * centred).sum(axis=-1) / squares.sum(axis=-1) ** 1.5 * np.sqrt(x.shape[-1])


def _tamed(values: np.ndarray, limits: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    x, logged = values.clip(limits[:, :1], limits[:, 1:]), np.flatnonzero(~np.isnan(shifts))
    x[logged] = np.log(x[logged] + shifts[logged, None])
    return x


def _powers(x: np.ndarray, center: np.ndarray, knots: np.ndarray) -> np.ndarray:
    powers = np.empty((len(x), 2 + knots.shape[1], x.shape[1]))
    powers[:, 0] = 1.0
    np.subtract(x, center[:, None], out=powers[:, 1])
    beyond = x[:, None] - knots[:, :, None]
    np.maximum(beyond, 0.0, out=beyond)
    np.multiply(beyond * beyond, beyond, out=powers[:, 2:])
    return powers


def _unit_roughness(knots: np.ndarray) -> np.ndarray:
    """(numbers, knots - 2, knots): weights of the cubes, for natural splines whose roughness is a sum of squares.

    A natural spline's second derivative runs straight from knot to knot, and is 0 at the outer two. The integral of
    its square is a tridiagonal form in its values at the others (Green and Silverman 1994, section 2.1).
    """
    steps, inner = np.diff(knots), np.arange(knots.shape[1] - 2)
    left, right = steps[:, :-1], steps[:, 1:]
    form = np.zeros((len(knots), len(inner), len(inner)))
    form[:, inner, inner] = (left + right) / 3
    form[:, inner[1:], inner[:-1]] = form[:, inner[:-1], inner[1:]] = right[:, :-1] / 6
    cubes = np.zeros((len(knots), len(inner), knots.shape[1]))
    cubes[:, inner, inner], cubes[:, inner, inner + 2] = 1 / left, 1 / right
    cubes[:, inner, inner + 1] = -1 / left - 1 / right
    return np.linalg.solve(np.linalg.cholesky(form), cubes / 6)
