"""The search for proofs. Nothing here is trusted: the kernel replays all that it proposes."""
