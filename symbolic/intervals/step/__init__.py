"""One step of a rule as a random matrix, and what it does to moments."""
