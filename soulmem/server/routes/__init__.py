"""The routes. Each module has one group of them, with its request and response bodies."""
