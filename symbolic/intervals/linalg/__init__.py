"""Dense and sparse linear algebra on fractions and balls."""
