"""Opens a file, unwraps the JSON in it, and tells its format by its content."""
