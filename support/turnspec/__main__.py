"""`python -m turnspec` is the `turnspec` command."""

from turnspec.cli import main

main()
