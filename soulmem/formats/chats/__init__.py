"""A reader for each kind of chat export."""
