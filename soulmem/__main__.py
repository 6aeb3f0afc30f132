"""`python -m soulmem` is the `soulmem` command."""

from soulmem.cli import main

main()
