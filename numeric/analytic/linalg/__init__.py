"""Linear algebra in float64 and in multiprecision. It knows no scheme."""
