"""Galaxy catalogues and their randoms: files to a `Survey`, and checks of it."""
