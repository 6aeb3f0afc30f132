"""The interactive session of `soulmem chat`."""
