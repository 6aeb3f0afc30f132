"""One module for each `soulmem` command."""
