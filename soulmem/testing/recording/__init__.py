"""The parts of `RecordedModel`: what it writes down, and how it finds a request again."""
