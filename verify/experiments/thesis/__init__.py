"""The thesis's experiments, each in a folder that is named as its command."""
