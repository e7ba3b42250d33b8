"""The findings as a screen of text, as code to paste and as a report."""
