"""SymPy expressions as terms. A traced step is read through this."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import reduce

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Diag, PseudoInverse
from verify.checker.language.domains import whole_sum
from verify.checker.language.terms import ONE, Term, number

from . import syntax as s
from .proofs import ProofError


def translated(expression: sp.Basic | int, letters: Mapping[sp.Basic, Term]) -> Term:
    """Return an expression with a term for each of its letters. Every array in it has two axes."""
    done = {letter: s.matrix(term) if letter.is_Matrix else term for letter, term in letters.items()}

    def term_of(part: sp.Basic) -> Term:
        if part not in done:
            done[part] = translate(part)
        return done[part]

    def size(length: sp.Basic | int) -> Term:
        return whole_sum((1, term_of(sp.sympify(length))))

    def translate(part: sp.Basic) -> Term:
        match part:
            case sp.Rational():
                return number(Fraction(part.p, part.q))
            case sp.Identity():
                return s.identity(size(part.rows))
            case sp.ZeroMatrix():
                return Term("zero", shape=tuple(map(size, part.shape)))
            case sp.OneMatrix():
                return s.product(_ones(size(part.rows)), s.transposed(_ones(size(part.cols))))
            case sp.MatrixBase() if part.shape == (1, 1):
                return s.matrix(term_of(part[0, 0]))
            case sp.Add() | sp.MatAdd():
                return s.add(*map(term_of, part.args))
            case sp.Mul() | sp.MatMul():
                factors = list(map(term_of, part.args))
                matrices = [factor for factor in factors if factor.shape]
                scalars = [factor for factor in factors if not factor.shape]
                return s.times(*scalars, *([s.product(*matrices)] if matrices else []))
            case sp.HadamardProduct():
                return reduce(lambda a, b: Term("hadamard", (a, b), a.shape), map(term_of, part.args))
            case sp.Inverse():
                return s.applied("inverse", term_of(part.arg))
            case sp.Pow() | sp.MatPow() if part.exp.is_Rational:
                return s.power(term_of(part.base), term_of(part.exp))
            case sp.Transpose():
                return s.transposed(term_of(part.arg))
            case PseudoInverse():
                return Term("pseudo_inverse", (term_of(part.arg),), term_of(part.arg).shape[::-1])
            case Diag():
                return s.applied("diag", term_of(part.arg))
            case sp.Trace():
                return s.scalar("trace", term_of(part.arg))
            case MatrixElement() if term_of(part.parent).shape == (ONE, ONE):
                return s.scalar("trace", term_of(part.parent))
        raise ProofError(f"The prover has no normal form for {type(part).__name__}.")

    return term_of(sp.sympify(expression))


def _ones(size: Term) -> Term:
    index = Term("bound", data=0, whole=True)
    return s.identity(ONE) if size is ONE else Term("sum", (index, size, s.unit_vector(index, size)), (size,))
