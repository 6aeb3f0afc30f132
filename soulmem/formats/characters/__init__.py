"""Readers for character cards, lorebooks and Letta agents."""
