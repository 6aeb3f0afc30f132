"""What every provider's adapter shares: clients, retries, errors and event streams."""
