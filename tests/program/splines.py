"""B-splines, their penalties and a quadratic program, from their definitions."""

import numpy as np


def bsplines(x, knots, degree):
    """Cox and de Boor's recurrence, with a column for each spline."""
    x = np.asarray(x)[:, None]
    values = 1.0 * ((knots[:-1] <= x) & (x < knots[1:]))
    for d in range(1, degree + 1):
        rise = (x - knots[:-d]) / (knots[d:] - knots[:-d])
        values = rise[:, :-1] * values[:, :-1] + (1 - rise[:, 1:]) * values[:, 1:]
    return values


def even_spline(x, k, degree=3):
    """The columns and the penalty's root of s(x, k=k), over the range of x."""
    knots = x.min() + np.ptp(x) * (1 + 1e-14) / k * np.arange(-degree, k + degree + 1)
    return bsplines(x, knots, degree), np.diff(np.eye(k + degree), 2, axis=0)


def cyclic_spline(x, period, k, degree=3, order=2):
    unrolled = bsplines(x % period, period / k * np.arange(-degree, k + degree + 1), degree)
    step = np.roll(np.eye(k), 1, axis=1) - np.eye(k)
    return unrolled @ np.eye(k)[np.arange(k + degree) % k], np.linalg.matrix_power(step, order)


def tensor(a, b):
    (left, left_root), (right, right_root) = a, b
    roots = np.kron(left_root, np.eye(right.shape[1])), np.kron(np.eye(left.shape[1]), right_root)
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1), np.vstack(roots)


def unpenalised(columns):
    return columns, np.zeros((0, columns.shape[1]))


def stacked(terms, ap):
    """The design with an intercept, and the root of T·P."""
    design = np.hstack([np.ones((len(terms[0][0]), 1)), *(columns for columns, _ in terms)])
    roots, first = [], 1
    for _, root in terms:
        roots.append(np.pad(root, ((0, 0), (first, design.shape[1] - first - root.shape[1]))))
        first += root.shape[1]
    return design, np.sqrt(len(design) * 10.0**ap) * np.vstack(roots)


def least_squares(matrix, y, bounded=None):
    """Lawson and Hanson's method, for unknowns that are at least 0 where `bounded`. Also says which are free."""
    y = np.pad(y, (0, len(matrix) - len(y)))
    bounded = np.zeros(matrix.shape[1], bool) if bounded is None else bounded
    free, x = ~bounded, np.zeros(len(bounded))
    for _ in range(10_000):
        trial = np.zeros_like(x)
        trial[free] = np.linalg.lstsq(matrix[:, free], y, rcond=1e-12)[0]
        blocking = np.flatnonzero(bounded & (trial < 0))
        if blocking.size:
            shares = x[blocking] / (x[blocking] - trial[blocking])
            x += shares.min() * (trial - x)
            free[blocking[shares.argmin()]] = False
            continue
        x = trial
        pull = np.where(free, 0, matrix.T @ (y - matrix @ x))
        if pull.max() <= 1e-10:
            return x, free
        free[pull.argmax()] = True
    raise AssertionError("the reference did not converge")
