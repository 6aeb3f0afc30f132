"""Tool calls that travel as text, for servers and models that cannot parse or show them."""
