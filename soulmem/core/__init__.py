"""Values and steps. Nothing here does I/O; the public names are exported from `soulmem`."""
