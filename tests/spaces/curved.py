"""Curved spaces as users write them: from log and exp alone."""

import zlib

import numpy as np

import pyfrechet as pf


class Normals(pf.RiemannianSpace):
    """The manual's example: (mean, sd) under the Fisher information metric, a hyperbolic plane."""

    def log(self, base, points):
        start, ends = base @ [0.5**0.5, 1j], points @ [0.5**0.5, 1j]
        disc = (ends - start) / (ends - start.conjugate())
        tangents = 8**0.5 * np.arctanh(abs(disc)) * 1j * np.exp(1j * np.angle(disc))
        return np.column_stack([tangents.real, tangents.imag])

    def exp(self, base, tangents):
        start, steps = base @ [0.5**0.5, 1j], tangents @ [1, 1j]
        disc = np.tanh(abs(steps) / 8**0.5) * np.exp(1j * np.angle(steps)) / 1j
        ends = (start - disc * start.conjugate()) / (1 - disc)
        return np.column_stack([2**0.5 * ends.real, ends.imag])

    def tangent_labels(self, base):
        return ["mean", "sd"]


def apply(function, matrices):
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def to_rows(matrices):
    i, j = np.triu_indices(matrices.shape[-1])
    return matrices[..., i, j] * np.where(i == j, 1, 2**0.5)


def to_matrices(rows, size):
    i, j = np.triu_indices(size)
    out = np.zeros((len(rows), size, size))
    out[:, i, j] = out[:, j, i] = rows / np.where(i == j, 1, 2**0.5)
    return out


class AffineInvariant(pf.RiemannianSpace):
    def log(self, base, points):
        whiten = apply(lambda x: x**-0.5, base)
        return to_rows(apply(np.log, whiten @ points @ whiten))

    def exp(self, base, tangents):
        root = apply(np.sqrt, base)
        return root @ apply(np.exp, to_matrices(tangents, len(base))) @ root


class Bures(pf.RiemannianSpace):
    """Not a symmetric space, so one rung of a ladder is not exact. Its frame turns abruptly."""

    def _frame(self, base):
        values, vectors = np.linalg.eigh(base)
        return vectors, np.sqrt((values + values[:, None]) / 2)

    def log(self, base, points):
        (vectors, scale), root = self._frame(base), apply(np.sqrt, base)
        inverse = np.linalg.inv(root)
        push = inverse @ apply(np.sqrt, root @ points @ root) @ inverse - np.eye(len(base))
        return to_rows(vectors.T @ push @ vectors * scale)

    def pushes(self, base, tangents):
        vectors, scale = self._frame(base)
        return vectors @ (to_matrices(tangents, len(base)) / scale) @ vectors.T

    def exp(self, base, tangents):
        maps = np.eye(len(base)) + self.pushes(base, tangents)
        return maps @ base @ maps


class Scrambled(pf.RiemannianSpace):
    """Another space's log and exp in another unit, with an unrelated frame at every point."""

    def __init__(self, inner, unit=1.0):
        self.inner, self.unit = inner, unit

    def turn(self, base, size):
        rng = np.random.default_rng(zlib.crc32(base.tobytes()))
        return np.linalg.qr(rng.normal(size=(size, size)))[0]

    def log(self, base, points):
        logs = self.inner.log(base, points)
        return self.unit * logs @ self.turn(base, logs.shape[1])

    def exp(self, base, tangents):
        return self.inner.exp(base, tangents @ self.turn(base, tangents.shape[1]).T / self.unit)


class Hyperboloid(pf.RiemannianSpace):
    """With the textbook's arccosh, which loses half the digits of a short distance."""

    def _axes(self, base):
        return np.column_stack([base[1:], np.eye(2) + np.outer(base[1:], base[1:]) / (1 + base[0])])

    def log(self, base, points):
        signs = np.array([-1.0, 1, 1])
        across = (points * signs) @ self._axes(base).T
        lengths = np.linalg.norm(across, axis=1, keepdims=True).clip(1e-300)
        return np.arccosh((-(points * signs) @ base).clip(1))[:, None] * across / lengths

    def exp(self, base, tangents):
        lengths = np.linalg.norm(tangents, axis=1, keepdims=True).clip(1e-300)
        points = np.cosh(lengths) * base + np.sinh(lengths) * (tangents / lengths) @ self._axes(
            base
        )
        points[:, 0] = np.sqrt(1 + np.sum(points[:, 1:] ** 2, axis=1))
        return points
