"""From a normal form back to a tidy SymPy expression.

A network is a graph with a vertex for each label. Edges in series make a product, parallel edges make ⊙, and a loop
makes Diag. A graph that these three steps do not reduce is written as a sum over indices.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.algebra.expressions import IndexSum, is_matrix, shape_of, sizes_in
from symbolic.algebra.normal_form.forms import Form
from symbolic.algebra.normal_form.networks import (
    COLUMN,
    DELTA,
    ROW,
    Factor,
    Network,
    Place,
    components,
    is_summed,
    labels_of,
)
from symbolic.algebra.products import product, scale, total
from symbolic.model import Diag

Shape = tuple[sp.Expr, sp.Expr]


def write(form: Form, like: sp.Expr) -> sp.Expr:
    """Return a form as an expression of the same kind and shape as `like`."""
    simplified = form.simplified()
    matrices = {atom.matrix for network, _ in simplified for atom, _ in network}
    sizes = sp.Tuple(*sizes_in(like, *matrices)).free_symbols
    factored = {weight: _factored(weight, sizes) for weight in set(simplified.terms.values())}
    ordered = sorted(simplified, key=lambda term: _plainness(term[0]))
    terms = [(factored[weight], *write_network(network, shape_of(like))) for network, weight in ordered]
    if not is_matrix(like):
        return sp.Add(*(sp.Mul(weight, *map(_as_scalar, [*parts, matrix])) for weight, parts, matrix in terms))
    scaled = [scale(sp.Mul(weight, *map(_as_scalar, parts)), matrix) for weight, parts, matrix in terms]
    return total(scaled) if scaled else sp.ZeroMatrix(*like.shape)


def _plainness(network: Network) -> tuple[int, int, Network]:
    """Order terms by the number of their matrices, and then by how many indices are tied."""
    return sum(atom != DELTA for atom, _ in network), -len(set(labels_of(f for f in network if f[0] != DELTA))), network


def _factored(weight: sp.Expr, sizes: set[sp.Symbol]) -> sp.Expr:
    """Return a coefficient in factors, with 1 - p in place of p - 1, but n - 1 and n - b for a size n."""
    if weight.has(sp.MatrixExpr):
        return weight
    factors = []
    for factor in sp.Mul.make_args(sp.factor(weight)):
        base, exponent = factor.as_base_exp()
        constant, rest = base.as_coeff_Add()
        leading = rest.as_independent(*sizes, as_Add=True)[1] if rest.has(*sizes) else constant
        flip = base.is_Add and exponent.is_Integer and leading.could_extract_minus_sign()
        factors += [(-1) ** exponent, (-base) ** exponent] if flip else [factor]
    return sp.Mul(*factors)


def _as_scalar(part: sp.Expr) -> sp.Expr:
    if isinstance(part, sp.Identity):
        return sp.S.One
    if isinstance(part, sp.Inverse) and isinstance(part.arg, sp.MatMul) and part.arg.args[-1] == sp.Identity(1):
        return 1 / sp.Mul(*map(_as_scalar, part.arg.args))
    return sp.Trace(part) if is_matrix(part) else part


def write_network(network: Network, shape: Shape) -> tuple[list[sp.Expr], sp.MatrixExpr]:
    """Return a network as its scalar factors, some of them 1-by-1 matrices, and one matrix."""
    scalars: list[sp.Expr] = []
    open_factors: list[Factor] = []
    for part in components(network):
        if {ROW, COLUMN} & set(labels_of(part)):
            open_factors += part
        else:
            scalars += _Graph.reduced(part, (sp.S.One, sp.S.One)) or [_index_sum(part, {})]
    if shape == (1, 1):
        matrices = [part for part in scalars if is_matrix(part)]
        return [part for part in scalars if not is_matrix(part)], product(*matrices, sp.Identity(1))
    if reduced := _Graph.reduced(open_factors, shape):
        return scalars + reduced[:-1], reduced[-1]
    i, j = _index("i", 0), _index("j", 0)
    return scalars, IndexSum(*shape, sp.Lambda((i, j), _index_sum(open_factors, {ROW: i, COLUMN: j})))


def _index(name: str, number: int) -> sp.Dummy:
    # A fixed identity makes equal networks equal expressions.
    return sp.Dummy(name, dummy_index=number, integer=True)


def _index_sum(factors: list[Factor], own: dict[str, sp.Expr]) -> sp.Expr:
    sizes = {
        label: size
        for atom, labels in factors
        if atom != DELTA
        for label, size in zip(labels, atom.sizes, strict=True)
        if is_summed(label)
    }
    indices = own | {label: _index(f"k_{number}", number) for number, label in enumerate(sizes, 1)}
    entries = []
    for atom, labels in factors:
        at = [label.index if isinstance(label, Place) else indices[label] for label in labels]
        if atom == DELTA:
            entries.append(sp.KroneckerDelta(*at))
        else:
            at = at * 2 if atom.diagonal else at
            entries.append(MatrixElement(atom.matrix, *(0 if size == 1 else at.pop(0) for size in atom.matrix.shape)))
    body = sp.Mul(*entries)
    return sp.Sum(body, *((indices[label], 0, size - 1) for label, size in sizes.items())) if sizes else body


@dataclass(frozen=True, eq=False)
class _Edge:
    """A matrix from one label to another, with its transpose. None stands for an axis of length 1."""

    start: str | None
    end: str | None
    matrix: sp.MatrixExpr
    transpose: sp.MatrixExpr

    def leaving(self, label: str | None) -> _Edge:
        return self if self.start == label else self.reversed()

    def reversed(self) -> _Edge:
        return _Edge(self.end, self.start, self.transpose, self.matrix)


def _entrywise(edges: Sequence[_Edge]) -> _Edge:
    def joined(matrices: Iterable[sp.MatrixExpr]) -> sp.MatrixExpr:
        return sp.HadamardProduct(
            *(a for m in matrices for a in (m.args if isinstance(m, sp.HadamardProduct) else [m]))
        )

    if len(edges) == 1:
        return edges[0]
    return _Edge(edges[0].start, edges[0].end, joined(e.matrix for e in edges), joined(e.transpose for e in edges))


@dataclass
class _Graph:
    edges: list[_Edge] = field(default_factory=list)
    diagonals: dict[str, list[sp.MatrixExpr]] = field(default_factory=dict)
    sizes: dict[str, sp.Expr] = field(default_factory=dict)
    scalars: list[sp.Expr] = field(default_factory=list)

    @classmethod
    def reduced(cls, factors: list[Factor], shape: Shape) -> list[sp.Expr] | None:
        """Return the scalar factors and then, unless the shape is 1 by 1, the matrix; None if there is no formula."""
        if any(isinstance(label, Place) for label in labels_of(factors)):
            return None
        graph = cls(sizes={ROW: shape[0], COLUMN: shape[1]})
        for atom, labels in factors:
            if atom != DELTA:
                graph._add_factor((atom, labels))
        while summed := sorted(filter(is_summed, graph.sizes)):
            if not (graph._eliminate(summed, 2) or graph._eliminate(summed, 1) or graph._merge(summed)):
                return None
        if shape == (1, 1):
            return graph.scalars
        return [*graph.scalars, graph._matrix(diagonal=any(atom == DELTA for atom, _ in factors))]

    def _add_factor(self, factor: Factor) -> None:
        atom, labels = factor
        self.sizes |= dict(zip(labels, atom.sizes, strict=True))
        if atom.diagonal and labels:
            self.diagonals.setdefault(labels[0], []).append(atom.matrix)
        else:
            start, end = (
                None if size == 1 else labels[at] for size, at in zip(atom.matrix.shape, (0, -1), strict=True)
            )
            self._add(_Edge(start, end, atom.matrix, atom.matrix if atom.symmetric else sp.Transpose(atom.matrix)))

    def _add(self, edge: _Edge) -> None:
        if edge.start != edge.end:
            self.edges.append(edge)
            return
        plainer = min(edge.matrix, edge.transpose, key=lambda matrix: matrix.count(sp.Transpose))
        if edge.start is None:
            self.scalars.append(plainer)
        else:
            self.diagonals.setdefault(edge.start, []).append(Diag(plainer))

    def _at(self, label: str) -> list[_Edge]:
        return [edge.leaving(label) for edge in self.edges if label in (edge.start, edge.end)]

    def _take(self, label: str, *ends: str | None) -> list[_Edge]:
        """Remove and return the edges from a label to any of the ends."""
        taken = [edge for edge in self.edges if label in (edge.start, edge.end) and edge.leaving(label).end in ends]
        self.edges = [edge for edge in self.edges if edge not in taken]
        return [edge.leaving(label) for edge in taken]

    def _ones(self, label: str) -> _Edge:
        return _Edge(label, None, sp.OneMatrix(self.sizes[label], 1), sp.OneMatrix(1, self.sizes[label]))

    def _eliminate(self, summed: list[str], degree: int) -> bool:
        """Sum over one label that has two edges, or else at most one."""
        for label in summed:
            edges = self._at(label)
            if len(edges) != degree and edges:
                continue
            self._take(label, *(edge.end for edge in edges))
            between = self.diagonals.pop(label, [])
            if edges:
                a, b = (*edges, self._ones(label))[:2]
                forward, backward = product(a.transpose, *between, b.matrix), product(b.transpose, *between, a.matrix)
                self._add(_Edge(a.end, b.end, forward, backward))
            else:
                alone = len(between) == 1 and isinstance(between[0], Diag)
                self.scalars.append(sp.Trace(between[0].arg if alone else product(*between)))
            del self.sizes[label]
            return True
        return False

    def _merge(self, summed: list[str]) -> bool:
        """Lower the number of edges at one label."""
        for label in summed:
            ends = [edge.end for edge in self._at(label)]
            if ends.count(None) and len(ends) - ends.count(None) >= 2:
                self._vectors_to_diagonal(label)
                return True
            for end in ends:
                if ends.count(end) > 1:
                    parallel = self._take(label, end)
                    # Of vectors alone, one stays to make an inner product with the others.
                    self.edges += [parallel.pop()] if set(ends) == {None} else []
                    self.edges.append(_entrywise(parallel))
                    return True
        return False

    def _vectors_to_diagonal(self, label: str) -> None:
        if vectors := self._take(label, None):
            first, second = vectors[0], _entrywise(vectors[1:] or [self._ones(label)])
            forward, backward = product(first.matrix, second.transpose), product(second.matrix, first.transpose)
            self._add(_Edge(label, label, forward, backward))

    def _matrix(self, *, diagonal: bool) -> sp.MatrixExpr:
        """Return what is left between ROW and COLUMN once every summed label is gone."""
        if across := self._take(ROW, COLUMN):
            middle = [_entrywise(across).matrix]
        elif diagonal:
            middle = [sp.Identity(self.sizes[ROW])]
        else:
            column, row = self._take(ROW, None), self._take(COLUMN, None)
            middle = [_entrywise(column or [self._ones(ROW)]).matrix] * (self.sizes[ROW] != 1)
            middle += [_entrywise(row or [self._ones(COLUMN)]).transpose] * (self.sizes[COLUMN] != 1)
            middle = middle if column or row else [sp.OneMatrix(self.sizes[ROW], self.sizes[COLUMN])]
        self._vectors_to_diagonal(ROW)
        self._vectors_to_diagonal(COLUMN)
        return product(*self.diagonals.get(ROW, []), *middle, *self.diagonals.get(COLUMN, []))
