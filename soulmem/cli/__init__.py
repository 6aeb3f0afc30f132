"""The `soulmem` command. Each subcommand has a module in `commands`."""

from soulmem.cli.app import main

__all__ = ["main"]
