# The demo: synthetic halos and a synthetic DESI-like survey with a known HOD. It needs no download.
# This file is read only when no other is given. config/README.md describes every key.
name: demo

synthetic:
  halos: {box_size: 250}
  survey: {random_files: 3}

wp: {engine: corrfunc}

# Smaller than the defaults, to finish in minutes on two cores.
model:
  axes: z
  cylinders_searched: 60000
  cylinders_kept: 12288
  pairs: 3.0e+7
fit:
  walkers: 18
  effective_samples: 500
  max_steps: 10000
