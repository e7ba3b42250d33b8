"""The schemes side by side on one problem: rate, noise floor and threshold."""
