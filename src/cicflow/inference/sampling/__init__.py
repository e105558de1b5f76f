"""Finding a posterior, walking in it, and integrating it."""
