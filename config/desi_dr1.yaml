# DESI Data Release 1, Bright Galaxy Survey. See docs/own_survey.md, and its limits for DR1.
name: desi_dr1

downloads:
  data/desi_dr1/lss: https://data.desi.lbl.gov/public/dr1/survey/catalogs/dr1/LSS/iron/LSScats/v1.5pip

survey:
  galaxies: "data/desi_dr1/lss/BGS_BRIGHT_{NGC,SGC}_clustering.dat.fits"
  randoms: "data/desi_dr1/lss/BGS_BRIGHT_{NGC,SGC}_{0..1}_clustering.ran.fits"
  random_density: 5000
  regions: 100
  # The `full` catalogue carries fastspecfit's magnitudes.
  fastspecfit: data/desi_dr1/lss/BGS_BRIGHT_full_HPmapcut.dat.fits
  # All targets, with or without a fibre, and their randoms: for angular upweighting, and the mocks' fibres.
  parent: data/desi_dr1/lss/BGS_BRIGHT_full_HPmapcut.dat.fits
  parent_randoms: data/desi_dr1/lss/BGS_BRIGHT_0_full_HPmapcut.ran.fits
  columns:
    weights: [WEIGHT_SYS, WEIGHT_ZFAIL]
    # As in DESI's own PIP analysis, rows with FRAC_TLOBS_TILES = 0 are left out, and the bitweights make
    # up the rest of that share. Without bitweights, use [WEIGHT] above and [FRAC_TLOBS_TILES] here.
    random_weights: []

halos:
  snapshots:
    - path: data/smdpl/hosts_0.8684.csv
      redshift: 0.1515
      box_size: 400
      if_missing: docs/paper.md gives the CosmoSim query for it.
    - path: data/smdpl/hosts_0.8023.csv
      redshift: 0.2464
      box_size: 400
      if_missing: docs/paper.md gives the CosmoSim query for it.

# The target `forecast` chose these; see docs/validation.md. With the multipoles, the satellites can be fitted
# at no cost to A_cen.
statistics:
  multipoles: {}

# At DR1's completeness, the calibrated fit takes thinned counts in place of P(N). The paper's likelihood
# corrects nothing for fibres, so it is left out.
fit:
  likelihoods: [calibrated]
  priors:
    velocity_bias: [0.7, 1.4]
    concentration_bias: [0.4, 1.6]
