"""Studies of accuracy: against halotools mocks, of coverage, and of fibre bias."""
