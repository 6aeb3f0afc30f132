"""Ollama's own chat format, the only one in which it can be told not to drop messages."""
