"""The arithmetics that one claim runs in: floats, simulated moments, exact numbers, and formulas."""
