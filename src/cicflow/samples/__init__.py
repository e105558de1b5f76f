"""A selection of galaxies within a geometry, and its jackknife."""
