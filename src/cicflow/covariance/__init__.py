"""A sample's errors and measuring bias, from mock surveys in its own footprint."""
