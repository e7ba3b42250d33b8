"""Attempts to break the prover's kernel. `audit.proofs` runs them at length, and the tests run a part of each."""
