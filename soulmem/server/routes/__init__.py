"""The routes, a file for each group. Each holds the bodies that it reads and writes."""
