"""The statistical comparison that the tests of the simulation share."""

import numpy as np

# A few thousand means of light-tailed values are compared, so a correct engine fails for one seed in some 10^4.
LARGEST_SCORE = 5.5


def assert_close(mean, error, exact):
    exact = np.array(exact, dtype=float).reshape(np.shape(mean))
    assert np.all(np.abs(mean - exact) <= LARGEST_SCORE * error + 1e-12 * (1 + np.abs(exact)))
    assert np.all(error <= 0.1 * (1 + np.abs(exact).max())), "Errors this large would let anything pass."


def assert_same_bits(first, second):
    for name, value in vars(first).items():
        if isinstance(value, np.ndarray):
            assert value.tobytes() == getattr(second, name).tobytes(), name
