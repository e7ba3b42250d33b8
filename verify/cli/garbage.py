"""The garbage collector of a command's own process."""

import gc


def collect_less_often() -> None:
    """Raise its threshold. Terms and normal forms are many, small and kept, so looking through them frees little."""
    gc.set_threshold(50_000)
