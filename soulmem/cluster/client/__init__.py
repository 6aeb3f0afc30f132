"""The process that sends perceptions to workers and waits for their replies."""
