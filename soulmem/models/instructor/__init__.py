"""Requests and replies for `InstructorModel`."""
