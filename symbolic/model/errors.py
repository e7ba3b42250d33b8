"""The errors that users see. Each names the value, the limit and the way out."""


class InputError(ValueError):
    """The input cannot be used as given."""


class LimitError(InputError):
    """The input is past a stated limit of this route."""


class UnstableStepError(InputError):
    """A limit was asked for at a step size where the second moment does not converge."""


class NoExactAnswerError(InputError):
    """The exact routes have no answer for this combination."""


class PrecisionError(InputError):
    """The answer cannot be trusted at the working precision."""


def singular_error(inverted: object) -> InputError:
    """Return the error for a rule that inverts a singular matrix, or divides by zero."""
    return InputError(
        f"The update rule inverts {str(inverted)[:200]}, which is singular on this design, at least for some draw of "
        "the masks. Use symbolic.PseudoInverse for a matrix, or sympy.Max or sympy.Piecewise for a number."
    )
