"""Prints the coefficients in src/kernels/elementary_simd.h and the *_pieces_simd.h beside it."""

import math
from collections.abc import Callable
from decimal import Decimal, getcontext

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval
from numpy.typing import NDArray

Array = NDArray[np.float64]

SAMPLES = 2000
ROUNDS = 400
ERF_SLOPE_AT_ZERO = Decimal("1.1283791670955125738961589031215451716881")


def nodes(low: float, high: float, count: int = SAMPLES) -> Array:
    """Chebyshev's points, which crowd towards the ends as the extrema of the error do."""
    angles = (np.arange(count) + 0.5) * (np.pi / count)
    return np.asarray((low + high) / 2 - (high - low) / 2 * np.cos(angles))


def sample(function: Callable[[float], float], points: Array) -> Array:
    return np.array([function(point) for point in points])


def print_terms(terms: Array) -> None:
    print("  " + ", ".join(f"{np.float32(term):.8e}F" for term in terms))


def fit(name: str, x: Array, y: Array, lead: list[float], degree: int, below: int = 0) -> None:
    """Minimises the largest relative error of P(x) / Q(x) by Lawson's reweighted least squares.

    P has this `degree` and starts with the coefficients `lead`; Q has degree `below` and Q(0) = 1.
    """
    columns = [x**power for power in range(len(lead), degree + 1)]
    columns += [-y * x**power for power in range(1, below + 1)]
    basis = np.stack(columns, axis=1)
    target = y - polyval(x, lead or [0.0])
    weights = np.ones_like(x)
    denominator = np.ones(1)
    for _ in range(ROUNDS):
        scale = np.sqrt(weights) / np.abs(y * polyval(x, denominator))
        system = basis * scale[:, None]
        norms = np.linalg.norm(system, axis=0)
        solution = np.linalg.lstsq(system / norms, target * scale, rcond=None)[0] / norms
        free, rest = np.split(solution, [degree + 1 - len(lead)])
        numerator, denominator = np.append(lead, free), np.append(1.0, rest)
        error = np.abs(polyval(x, numerator) / polyval(x, denominator) / y - 1)
        weights *= error / error.max() + 1e-3
        weights /= weights.max()
    print(f"{name}: relative error {error.max():.2g}")
    for polynomial in (numerator, denominator) if below else (numerator,):
        print_terms(polynomial)


def fit_erf_pieces() -> None:
    """Fits a quartic in the offset from each eighth. Prints one row for each power."""
    pieces = []
    for eighth in range(31):
        offsets = nodes(-1 / 16 if eighth else 0, 1 / 16)
        values = sample(math.erf, eighth / 8 + offsets)
        if eighth:
            pieces.append(polyfit(offsets, values, 4))
        else:
            pieces.append(np.append(0.0, polyfit(offsets, values / offsets, 3)))
    pieces.append(np.array([1.0, 0, 0, 0, 0]))
    print("erf(x), in pieces")
    for row in np.transpose(pieces):
        print_terms(row)


def precise_erf(x: float) -> Decimal:
    total, term = Decimal(0), Decimal(x)
    for n in range(200):
        total += term / (2 * n + 1)
        term *= -(Decimal(x) ** 2) / (n + 1)
    return total * ERF_SLOPE_AT_ZERO


def find_exact_point(start: float) -> float:
    """A double near `start` whose erf is all but a double too."""
    target = Decimal(float(precise_erf(start)))
    x = start
    for _ in range(10):
        x -= float((precise_erf(x) - target) / ERF_SLOPE_AT_ZERO) * math.exp(x * x)
    candidates = (x + step * math.ulp(x) for step in range(200))
    return min(candidates, key=lambda c: abs(precise_erf(c) - Decimal(float(precise_erf(c)))))


def interpolate(x: list[Decimal], y: list[Decimal]) -> list[Decimal]:
    """The coefficients of the polynomial through these points, by Newton's divided differences."""
    leading = []
    for order in range(1, len(x) + 1):
        leading.append(y[0])
        y = [(y[i + 1] - y[i]) / (x[i + order] - x[i]) for i in range(len(y) - 1)]
    terms: list[Decimal] = []
    for point, lead in zip(reversed(x), reversed(leading), strict=True):
        terms = [a - point * b for a, b in zip([lead, *terms], [*terms, Decimal(0)], strict=True)]
    return terms


def fit_double_erf_pieces() -> None:
    """Prints rows of centres, of their values, and of each power in the slope from there."""
    getcontext().prec = 60
    pieces = []
    for index in range(16):
        centre = find_exact_point((index + 0.5) * 3 / 8) if index else 0.0
        points = nodes(index * 3 / 8, (index + 1) * 3 / 8, 13).tolist()
        offsets = [Decimal(point) - Decimal(centre) for point in points]
        value = precise_erf(centre)
        slopes = [
            (precise_erf(point) - value) / offset - (index == 0)
            for point, offset in zip(points, offsets, strict=True)
        ]
        pieces.append([centre, float(value), *map(float, interpolate(offsets, slopes))])
    print("erf(x) of doubles, in pieces")
    for row in zip(*pieces, strict=True):
        print("  " + ", ".join(term.hex() for term in row))


def fit_exp_pieces() -> None:
    """Prints the tables of powers of two, and what stands for exp between their entries."""
    print("2^(i / 32)")
    print_terms(np.exp2(np.arange(32) / 32))
    half_step = math.log(2) / 64
    x = nodes(-half_step, half_step)
    fit("exp(x), between those", x, np.exp(x), [1.0], 2)
    # The error is x^3 / 12 - x (c - 2) / 2, which this makes a multiple of Chebyshev's cubic.
    print("c in exp(x) = (c + x) / (c - x), between those, times 63 / 64")
    print_terms(np.array([(2 + half_step**2 / 8) * 63 / 64]))
    print("2^(i / 16)")
    print("  " + ", ".join((2 ** (i / 16)).hex() for i in range(16)))
    x = nodes(-2 * half_step, 2 * half_step)
    print("expm1(x) / x, between those")
    series = sum(x**power / math.factorial(power + 1) for power in range(6, 12))
    corrections = polyfit(x, series, 5, w=np.abs(x))
    terms = (1 / math.factorial(power + 1) + extra for power, extra in enumerate(corrections))
    print("  " + ", ".join(float(term).hex() for term in terms))


def main() -> None:
    x = nodes(-math.log(2) / 2, math.log(2) / 2)
    fit("exp(x)", x, np.exp(x), [1.0], 5)
    fit("expm1(x) / x", x, np.expm1(x) / x, [1.0], 5)
    x = nodes(-0.25, 0.5)
    fit("log1p(x) / x", x, np.log1p(x) / x, [1.0], 8)
    x = nodes(0, 3.92)
    fit("erf(x) / x, in the square of x", x * x, sample(math.erf, x) / x, [], 5, 5)
    x = nodes(0, 9.2)
    fit("erfc(x) exp(x x)", x, sample(math.erfc, x) * np.exp(x * x), [1.0], 4, 5)
    fit_erf_pieces()
    fit_double_erf_pieces()
    fit_exp_pieces()


if __name__ == "__main__":
    main()
