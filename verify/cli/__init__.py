"""The command line: its commands, claim files and Ctrl-C."""
