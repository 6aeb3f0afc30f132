"""The `soulmem` command. Each of its commands has a file here."""

from soulmem.cli.app import main

__all__ = ["main"]
