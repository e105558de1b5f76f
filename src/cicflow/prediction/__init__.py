"""Halos to a `Table`, and HOD parameters to statistics."""
