"""What a claim is written in: variables, moments, functions of them, and comparisons."""
