"""The ledger: what each model call spent. It holds no conversation text."""
