# Real SDSS DR7 galaxies on real MXXL halos, with the satellites free. It downloads 21 MB and needs no login.
# docs/sdss.md gives its result and its limits.
name: sdss

# Each address names a commit, so the files cannot change. Both repositories are under the BSD 3-clause licence.
downloads:
  data/sdss_dr7: https://raw.githubusercontent.com/DESI-UR/VAST/24e66e197bc88c924b42c338ac82f5b538d66dd3/example_scripts
  data/sdss_dr7/cbpdr7mask.dat: https://raw.githubusercontent.com/DESI-UR/VAST/fa3db702d1f4556f40164c3d7454de9765d42e47/python/voidfinder/data/cbpdr7mask.dat
  data/mxxl: https://raw.githubusercontent.com/amjsmith/hodpy/d303bef896fe6a92593d815f640f02865f11df60/input

cosmology: {H0: 73, Om0: 0.25, Ob0: 0.045, sigma8: 0.9}  # MXXL's

survey:
  galaxies: data/sdss_dr7/vollim_dr7_cbp_102709.fits
  mask: {path: data/sdss_dr7/cbpdr7mask.dat, cell_size: 1}
  random_density: 400

samples:
  - {name: dr7, z_range: [0.02, 0.106]}

wp: {engine: corrfunc}

halos:
  min_mass: 1.6e+11
  snapshots:
    - path: data/mxxl/snapshot_58_small.hdf5
      box_size: 300
      redshift: 0.116
      mass_definition: 200m
      mass_unit: 1e10 Msun/h
      concentration: vmax
      columns: {mass: M200m, vmax: vmax, position: pos, velocity: vel, radius: null}

fit:
  priors: {velocity_bias: [0.55, 1.3], concentration_bias: [0.08, 1.4]}
