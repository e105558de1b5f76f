# Pearl et al. (2024) on the public DESI Early Data Release and SMDPL. See docs/paper.md.
name: desi_edr

# Files missing from these folders are fetched. To use copies, change the paths under `survey`.
downloads:
  data/desi_edr/clustering: https://data.desi.lbl.gov/public/edr/vac/edr/lss/v2.0/LSScats/clustering
  data/desi_edr/fastspecfit: https://data.desi.lbl.gov/public/edr/vac/edr/fastspecfit/fuji/v1.0/catalogs

survey:
  galaxies: "data/desi_edr/clustering/BGS_BRIGHT_{N,S}_clustering.dat.fits"
  randoms: "data/desi_edr/clustering/BGS_BRIGHT_{N,S}_{0..17}_clustering.ran.fits"
  random_density: 45000  # N and S are one realisation: 18 of 2500 per deg²
  # The paper's magnitudes, for h = 0.7 as the fluxes show. Later versions select other galaxies.
  fastspecfit: data/desi_edr/fastspecfit/fastphot-fuji-sv3-bright.fits

wp: {engine: corrfunc}

halos:
  snapshots:
    - path: data/smdpl/hosts_0.8684.csv
      redshift: 0.1515
      box_size: 400
      if_missing: >-
        Log in at https://www.cosmosim.org, run this query and save the result as CSV:
        SELECT scale, upId, Mvir, Rvir, Rs, x, y, z, vx, vy, vz FROM SMDPL.Rockstar
        WHERE snapnum = 103 AND upId = -1 AND Mvir >= 1e11
    - path: data/smdpl/hosts_0.8023.csv
      redshift: 0.2464
      box_size: 400
      if_missing: >-
        Log in at https://www.cosmosim.org, run this query and save the result as CSV:
        SELECT scale, upId, Mvir, Rvir, Rs, x, y, z, vx, vy, vz FROM SMDPL.Rockstar
        WHERE snapnum = 89 AND upId = -1 AND Mvir >= 1e11

samples:
  - z_range: [0.1, 0.2]
    mag_max: -20.0
    published:
      area: 173.3
      mean_fibre_probability: 0.984
      volume: 2.83e+6
      share_cut_by_f_rand: 0.21
      p_A_cen_positive: 0.9987
      p_A_cen_positive_no_cic: 0.860
  - z_range: [0.1, 0.2]
    mag_max: -20.5
    published: {p_A_cen_positive: 0.995, p_A_cen_positive_no_cic: 0.737}
  - z_range: [0.1, 0.2]
    mag_max: -21.0
  - z_range: [0.2, 0.3]
    mag_max: -21.0
    published:
      volume: 6.95e+6
      share_cut_by_f_rand: 0.16
      p_A_cen_positive: 0.948
      p_A_cen_positive_no_cic: 0.828
