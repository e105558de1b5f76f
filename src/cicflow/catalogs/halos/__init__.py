"""Halo catalogues: files to `Halos`, and checks of the simulation."""
