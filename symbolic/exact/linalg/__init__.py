"""Exact matrices, polynomials and algebraic numbers."""
