"""The error for a fault in the checker itself. It stands alone so that the command line need not load the engines."""


class DisagreementError(Exception):
    """A proof and a witness contradict each other."""
