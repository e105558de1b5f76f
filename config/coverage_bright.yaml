# The coverage study at M_r < -21, where a survey of SV3's size has few galaxies. All synthetic.
name: coverage_bright
seed: 1

synthetic:
  halos: {}
  survey: {}

# The demo's table, as in the study at -20.5.
model:
  axes: z
  cylinders_searched: 60000
  cylinders_kept: 12288
  pairs: 3.0e+7
coverage: {mag_max: -21, batches: 12}
