import itertools
from dataclasses import dataclass

import pytest
import sympy as sp
import ziamath

from symbolic import model, moments
from symbolic.algebra import rescaled, same
from symbolic.algebra.evaluation import evaluate
from symbolic.derivations import DERIVATIONS, averaged_loss, derive, recursions
from symbolic.derivations.chains import Meaning
from symbolic.model import Diag, InputError, NoExactAnswerError
from tests.cases import ALPHA, STEADY
from tests.enumeration import DropConnect, enumerate_moments, outcomes, random_instance

n, d, p, q, alpha, sigma = sp.symbols("n d p q alpha sigma", positive=True)
X, y, beta = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("y", n, 1), sp.MatrixSymbol("beta", d, 1)
G, I = X.T * X, sp.Identity(d)

ONE_PART = ["descent", "minibatch", "dropout", "simplified", "dropout-minibatch", "batch", "batch-replace", "decay"]
ONE_PART += ["decay-simplified", "dropconnect"]


@pytest.mark.parametrize("id", DERIVATIONS)
def test_each_step_equals_the_one_before_and_can_be_typeset(id):
    derivation = derive(id)
    assert 3 <= len(derivation.steps) <= 7
    for before, after in itertools.pairwise(derivation.steps):
        assert same(before.value, after.value)
        assert before.text != after.text
    for formula in [*(step.latex for step in derivation.steps), derivation.result.latex]:
        assert "operatorname" not in formula
    assert "<svg" in ziamath.Latex(derivation.result.latex).svg()
    assert all(step.reason.endswith(".") and step.reason.count("$") % 2 == 0 for step in derivation.steps)


def test_a_false_step_cannot_be_built():
    with pytest.raises(ArithmeticError, match=r"Step 2 .* is refuted"):
        Meaning().chain("A slip", G, (G.T, "True."), (Diag(G), "False."))


def test_the_results_are_the_true_ones_and_not_the_printed_ones():
    def loss(power):
        return y.T * y - 2 * p * y.T * X * beta + p**power * beta.T * G * beta + p * (1 - p) * beta.T * Diag(G) * beta

    assert same(derive("eq-7").result.rhs, loss(2))
    assert same(derive("eq-7").result.rhs, loss(1)).status == "refuted"
    assert same(derive("eq-8").result.rhs, rescaled(G, p).inv() * X.T * y)
    A, u, v = sp.MatrixSymbol("A", d, n), sp.MatrixSymbol("u", n, 1), sp.MatrixSymbol("v", n, 1)
    assert same(derive("lemma-4.4").result.rhs, p * (1 - p) * A * Diag((v - u) * (v - u).T) * A.T)
    assert same(derive("lemma-4.4").result.rhs, p * (1 - p) * A * Diag((v + u) * (v + u).T) * A.T).status == "refuted"


def test_an_unknown_id_lists_the_known_ones():
    with pytest.raises(InputError, match="eq-5, eq-6"):
        derive("eq-99")


def test_the_minibatch_recursion_over_the_noise_is_the_corrected_one():
    derived = recursions(model.Minibatch(p), over_noise=True)
    A, B, M = derived.symbols.A, derived.symbols.B, I - alpha * p * G
    noise = Diag(X * A * X.T) + sigma**2 * Diag(sp.Identity(n) - X * G.inv() * X.T) - 2 * Diag(X * B)
    assert same(derived.second_moment.rhs, M * A * M + alpha**2 * p * (1 - p) * X.T * noise * X)
    assert "noise" in derived.setting
    assert "given y" in repr(recursions(model.Minibatch(p)))


def blocks(matrix):
    return list(matrix.blocks) if isinstance(matrix, sp.BlockMatrix) else [matrix]


def iterated(scheme, design, response, start, steps):
    """Run the recursions from the exact moments at k = 0, and return the first part of each."""
    noisy = isinstance(response, model.LinearModel)
    derived = recursions(scheme, over_noise=noisy)
    s, design, start = derived.symbols, sp.ImmutableMatrix(design), sp.ImmutableMatrix(start)
    values = {s.X: design, s.n: sp.Integer(design.rows), s.d: sp.Integer(design.cols), s.alpha: sp.Rational(ALPHA)}
    if noisy:
        values |= {s.beta_star: sp.ImmutableMatrix(response.beta_star.exact), s.sigma: response.sigma}
    mean_y = design * values[s.beta_star] if noisy else sp.ImmutableMatrix(response)
    unit = sp.ImmutableMatrix(sp.eye(design.rows))
    T = sp.ImmutableMatrix.hstack(*(evaluate(derived.target, values | {s.y: unit[:, i]}) for i in range(design.rows)))
    R, spread = unit - design * T[: design.cols, :], (response.sigma**2 if noisy else 0)
    mu = sp.ImmutableMatrix.vstack(*(part.as_explicit() for part in scheme.initial(start))) - T * mean_y
    now = {s.mu: mu, s.A: mu * mu.T + spread * T * T.T}
    now |= {s.B: mu * (R * mean_y).T - spread * T * R.T, s.C: mu * (T * mean_y).T - spread * T * T.T}
    fixed = {} if noisy else {s.r: R * mean_y, s.target: T * mean_y}
    equations = {s.mu: derived.mean, s.A: derived.second_moment, s.B: derived.cross_moment, s.C: derived.target_moment}
    for _ in range(steps):
        for letters, matrix in (now | fixed).items():
            rows, columns = letters.blockshape if isinstance(letters, sp.BlockMatrix) else (1, 1)
            height, width = matrix.rows // rows, matrix.cols // columns
            for (i, j), letter in zip(itertools.product(range(rows), range(columns)), blocks(letters), strict=True):
                values[letter] = matrix[i * height : (i + 1) * height, j * width : (j + 1) * width]
        now = {
            letters: evaluate(equation.rhs, values) for letters, equation in equations.items() if equation is not None
        }
    first = slice(design.cols)
    return (T * mean_y)[first, :], now[s.mu][first, :], now[s.A][first, first], now[s.B][first, :]


@pytest.mark.parametrize("noisy", [False, True], ids=["given y", "over the noise"])
@pytest.mark.parametrize("name", [*ONE_PART, "heavy-ball", "nesterov", "decoupled-decay"])
def test_recursions_equal_enumeration(name, noisy):
    design, response, start = random_instance(len(name))
    response = model.LinearModel([1, "-1/2"], "2/3") if noisy else response
    steps = 1 if name in ("dropconnect", "dropout-minibatch") else 2
    truth = enumerate_moments(design, response, STEADY[name], ALPHA, steps, start)
    found = iterated(STEADY[name], design, response, start, steps)
    assert found == (truth.target, truth.mean, truth.second_moment, truth.cross_moment)


WEIGHTED = [
    kind(probabilities, weights)
    for kind in (model.SingleRow, model.SingleColumn)
    for probabilities in ("uniform", "norm")
    for weights in ("one", "unbiased", "norm")
]
WRAPPED = [
    model.Momentum(model.SingleColumn("uniform", "norm"), "1/3"),
    model.Momentum(model.SingleRow("norm", "unbiased"), "1/3", nesterov=True),
    model.WeightDecay(model.SingleColumn("norm", "one"), "1/4"),
]


@pytest.mark.parametrize("scheme", WEIGHTED + WRAPPED, ids=str)
def test_recursions_of_one_row_or_column_equal_enumeration(scheme):
    # The zero row has no reciprocal norm.
    design, start = [[1, 2], [0, 0], [-1, 1], [3, 1]], [1, -2]
    steps = 2
    for response in ([1, 5, 2, -1], *[model.LinearModel([1, "-1/2"], "2/3")] * (scheme in WEIGHTED[2::3])):
        truth = enumerate_moments(design, response, scheme, ALPHA, steps, start)
        found = iterated(scheme, design, response, start, steps)
        assert found == (truth.target, truth.mean, truth.second_moment, truth.cross_moment)


@pytest.mark.parametrize(
    "scheme",
    [
        model.OnePass(2),
        model.InputDropout(model.SingleRow("norm", "norm"), "2/3"),
        model.InputDropout(model.Minibatch("1/2"), "2/3"),
        model.InputDropout(model.OnePass(1), "2/3"),
        model.InputDropout(model.FixedBatch(1, replace=True), "2/3"),
        model.InputDropout(model.FixedBatch(2, replace=True), "2/3"),
    ],
    ids=str,
)
def test_recursions_of_fresh_rows_and_input_dropout_equal_the_exact_route(scheme):
    design, response, start = random_instance(4)
    truth = moments(design, response, scheme, ALPHA, start)
    target, mean, second, _ = iterated(scheme, design, response, start, 2)
    assert (target, mean, second) == (truth.target, truth.mean(2), truth.second_moment(2))


@pytest.mark.parametrize("kind", [model.FixedBatch, lambda size: model.FixedBatch(size, replace=True), model.OnePass])
def test_a_symbolic_batch_size_gives_the_recursion_of_each_size(kind):
    b = sp.Symbol("b", positive=True)
    general = recursions(kind(b)).second_moment.rhs
    assert general.has(b)
    assert same(general.xreplace({b: sp.Integer(3)}), recursions(kind(3)).second_moment.rhs)


def test_the_normal_equations_remove_terms():
    derived = recursions(model.SimplifiedDropout(p))
    A, M = derived.symbols.A, I - alpha * p * G
    assert same(derived.second_moment.rhs, M * A * M + alpha**2 * p * (1 - p) * Diag(G * A * G))
    for scheme in WEIGHTED[6:]:
        derived = recursions(scheme)
        assert same(derived.target, G.inv() * X.T * y)
        assert not derived.second_moment.has(derived.symbols.r, derived.symbols.B)
    assert repr(recursions(model.SingleRow("norm", "norm")).mean) == "μ_{k+1} = (I − (α/tr(𝕏)) 𝕏) μ_k"


@dataclass(frozen=True)
class Inverted(model.Dropout):
    def update(self, state, X, y, alpha, masks):
        return super().update(state, X, y, alpha, {"D": masks["D"] / self.p})


@dataclass(frozen=True)
class Cubic(model.GradientDescent):
    def update(self, state, X, y, alpha, masks):
        return (state[0] - alpha * state[0] * state[0].T * state[0],)


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        (STEADY["minibatch-per-row"], "symbolic.moments"),
        (STEADY["one-row"], "symbolic.moments"),
        (model.ShuffledEpochs(2), "symbolic.moments"),
        (model.Averaged(model.Minibatch(p)), "depends on k"),
        (Cubic(), "not affine"),
        (model.Minibatch, "must be a symbolic.Scheme"),
    ],
)
def test_schemes_without_recursions_for_every_size_are_refused(scheme, message):
    with pytest.raises(InputError, match=message):
        recursions(scheme)


def test_averaged_losses_for_every_size():
    squared = (y - X * beta).T * (y - X * beta)
    penalty = beta.T * Diag(G) * beta
    dropped = (y - p * X * beta).T * (y - p * X * beta) + p * (1 - p) * penalty
    assert same(averaged_loss(X, y, model.Dropout(p), beta), dropped)
    assert same(averaged_loss(X, y, DropConnect(p), beta), dropped)
    assert same(averaged_loss(X, y, model.DropoutMinibatch(p, q), beta), q * dropped)
    assert same(averaged_loss(X, y, Inverted(p), beta), squared + (1 - p) / p * penalty)
    assert same(averaged_loss(X, y, model.Minibatch(p), beta), p * squared)
    decayed = model.WeightDecay(model.FixedBatch(3), q)
    assert same(averaged_loss(X, y, decayed, beta), 3 / n * squared + q * beta.T * beta)


@pytest.mark.parametrize(("rows", "columns"), [(3, 2), (2, 2), (1, 1)])
@pytest.mark.parametrize("kind", ["descent", "both", "per entry", "kaczmarz"])
def test_explicit_averaged_losses_equal_enumeration(kind, rows, columns):
    design, response, at = random_instance(rows, rows, columns)
    keep = ["1/4", "2/3", "1/5"]
    scheme = {
        "descent": model.GradientDescent(),
        "both": model.DropoutMinibatch("3/5", "1/3"),
        "per entry": model.DropoutMinibatch(keep[:columns], keep[::-1][:rows]),
        "kaczmarz": model.SingleRow("norm", "norm"),
    }[kind]
    laws, truth = model.read_scheme(scheme, model.Numbers(design, "X", 2)).masks(rows, columns), 0
    for joint in itertools.product(*map(outcomes, laws.values())):
        masks = {name: sp.diag(*draw) for name, (_, draw) in zip(laws, joint, strict=True)}
        residual = sp.Matrix(response) - sp.Matrix(design) * masks.get("D", 1) * sp.Matrix(at)
        truth += sp.prod(chance for chance, _ in joint) * (residual.T * masks.get("W", 1) * residual)[0]
    assert averaged_loss(design, response, scheme, at) == truth


def test_a_step_that_is_no_gradient_has_no_averaged_loss():
    for scheme in (model.SimplifiedDropout(p), Cubic()):
        with pytest.raises(NoExactAnswerError, match="not the gradient"):
            averaged_loss(X, y, scheme, beta)
    with pytest.raises(InputError, match="beta has the shape"):
        averaged_loss([[1, 2]], [1], model.Dropout(p), [1])
