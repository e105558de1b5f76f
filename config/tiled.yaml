# The studies on DESI's real tiles: the targets `tiled_bias` and `tiled_coverage`. All galaxies are synthetic.
# docs/validation.md describes the two files that they need in data/desi_tiles/.
name: tiled

synthetic:
  halos: {box_size: 250}
  survey: {random_files: 3}

model:
  axes: z
  cylinders_searched: 150000
  cylinders_kept: 16384
  pairs: 1.0e+8

# `tiled_bias` takes these, as desi_dr1.yaml has them.
statistics:
  multipoles: {}
fit:
  priors:
    velocity_bias: [0.7, 1.4]
    concentration_bias: [0.4, 1.6]
