# Whether biased satellites pass for assembly bias: the target `mimics`. Everything in it is synthetic.
name: mimics

synthetic:
  halos: {box_size: 250}
  survey: {random_files: 3}

# The mocks are seen along z. They have DR1's volume, and so need more cylinders than the default.
model:
  axes: z
  cylinders_searched: 1600000
