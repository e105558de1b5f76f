"""Mock galaxies: in a box, on a light cone, and observed with toy fibres."""
