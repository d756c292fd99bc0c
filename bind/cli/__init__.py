"""`python -m bind ...`, a file for each command."""
