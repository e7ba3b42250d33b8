"""Proofs of claims for every size."""
