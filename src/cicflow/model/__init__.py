"""How galaxies occupy halos: the HOD, the grid of halo properties, and satellite profiles."""
