$schema: https://json-schema.org/draft/2020-12/schema
description: A cicflow run. config/README.md describes every key. Each statistic's own are in its folder.

$defs:
  pair: &pair {type: array, items: {type: number}, minItems: 2, maxItems: 2}
  files: &files {type: [string, array, "null"], items: {type: string}, minItems: 1, default: null}
  values: &values {type: object, additionalProperties: {type: number}, default: {}}
  width: &width {type: [number, array], items: {type: number}, minItems: 2, maxItems: 2, exclusiveMinimum: 0}
  ranges: &ranges {type: object, additionalProperties: *width, default: {}}
  column: &column {type: [string, "null"]}
  columns: &columns {type: [string, array, "null"], items: {type: string}}
  prior: &prior
    type: [array, object]
    items: {type: number}
    minItems: 2
    maxItems: 2
    additionalProperties: false
    required: [mean, sigma]
    properties:
      mean: {type: number}
      sigma: {type: number, exclusiveMinimum: 0}
      low: {type: number}
      high: {type: number}
  priors: &priors {type: object, additionalProperties: *prior, default: {}}
  names: &names {type: [array, "null"], items: {type: string}, minItems: 1, default: null}
  scales: &scales
    type: object
    default: {}
    additionalProperties: {type: array, items: {type: [number, "null"]}, minItems: 2, maxItems: 2}

type: object
additionalProperties: false
required: [name]
properties:
  name: {type: string, pattern: '^\w[\w.+-]*$', description: "a folder name of letters, digits and ._+-"}
  seed: {type: integer, minimum: 0, default: 0}
  device: {enum: [cpu, gpu], default: cpu}
  cosmology:
    type: [string, object]
    default: Planck13
    additionalProperties: false
    required: [H0, Om0]
    properties:
      H0: {type: number, minimum: 30, maximum: 150}
      Om0: {type: number, exclusiveMinimum: 0, maximum: 1}
      Ob0: {type: number, minimum: 0}
      Tcmb0: {type: number, minimum: 0}
      sigma8: {type: number, minimum: 0.3, maximum: 2}
  downloads:
    type: object
    default: {}
    additionalProperties: {type: string, pattern: '^https?://', description: an http or https address}

  survey:
    type: object
    default: {}
    additionalProperties: false
    properties:
      galaxies: *files
      randoms: *files
      mask:
        type: [object, "null"]
        default: null
        additionalProperties: false
        required: [path, cell_size]
        properties:
          path: {type: string}
          cell_size: {type: number, minimum: 0.001, maximum: 90}
      random_density: {type: [number, "null"], exclusiveMinimum: 0, default: null}
      regions: {type: [integer, "null"], minimum: 2, maximum: 1000, default: null}
      fastspecfit: *files
      magnitude_h: {type: [number, "null"], minimum: 0.4, maximum: 1.1, default: null}
      z_limits: {<<: *pair, type: [array, "null"], default: null}
      skip_checks: {type: array, items: {enum: [footprint, repeats, random_density]}, default: []}
      parent: *files
      parent_randoms: *files
      columns:
        type: object
        default: {}
        additionalProperties: false
        properties:
          ra: *column
          dec: *column
          z: *column
          magnitude: *column
          flux: *column
          region: *column
          target_id: *column
          fibred: *column
          observable: *column
          ntile: *column
          bitweights: *columns
          weights: *columns
          random_weights: *columns

  halos:
    type: object
    default: {}
    additionalProperties: false
    properties:
      min_mass: {type: number, minimum: 1.0e+5, default: 1.0e+11}
      secondary: {type: string, default: concentration}
      skip_checks:
        {type: array, items: {enum: [filling, abundance, overlap, radius, cosmology, redshift]}, default: []}
      snapshots:
        type: array
        default: []
        items:
          type: object
          additionalProperties: false
          required: [path]
          properties:
            path: {type: [string, array], items: {type: string}, minItems: 1}
            redshift: {type: [number, "null"], minimum: 0, default: null}
            box_size: {type: [number, array, "null"], items: {type: number}, exclusiveMinimum: 0, default: null}
            mass_definition:
              type: [string, "null"]
              pattern: '^(vir|[1-9]\d{2,3}[cm])$'
              description: "vir, or such as 200c or 200m"
              default: null
            concentration: {type: [string, "null"], default: null}
            mass_unit: {type: string, default: Msun/h}
            position_unit: {type: string, default: Mpc/h}
            radius_unit: {type: [string, "null"], default: null}
            velocity_unit: {type: string, default: km/s}
            columns: {type: object, additionalProperties: *column, default: {}}
            if_missing: {type: string, default: ""}

  synthetic:
    type: object
    default: {}
    additionalProperties: false
    properties:
      halos:
        type: [object, "null"]
        default: null
        additionalProperties: false
        properties:
          box_size: {type: number, minimum: 80, maximum: 1000, default: 250}
          redshift: {type: number, minimum: 0, maximum: 1, default: 0.2}
      survey:
        type: [object, "null"]
        default: null
        additionalProperties: false
        properties:
          random_files: {type: integer, minimum: 1, maximum: 100, default: 3}
          rosettes: {type: integer, minimum: 4, maximum: 20, default: 20}
          hod:
            type: object
            default: {}
            additionalProperties: false
            properties:
              logMmin: {type: number, default: 12.35}
              sigma_logM: {type: number, exclusiveMinimum: 0, default: 0.45}
              alpha: {type: number, exclusiveMinimum: 0, default: 1.0}
              logM1: {type: number, default: 13.45}
              Q_0: {type: number, minimum: 0, maximum: 1, default: 0.3}
              A_cen: {type: number, minimum: -1, maximum: 1, default: 0.7}
              A_sat: {type: number, minimum: -1, maximum: 1, default: -0.2}

  samples:
    type: array
    minItems: 1
    default:
      - {z_range: [0.1, 0.2], mag_max: -20.0}
      - {z_range: [0.1, 0.2], mag_max: -20.5}
      - {z_range: [0.1, 0.2], mag_max: -21.0}
      - {z_range: [0.2, 0.3], mag_max: -21.0}
    items:
      type: object
      additionalProperties: false
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
        z_range: {<<: *pair, items: {type: number, minimum: 0, maximum: 10}}
        mag_max: {type: [number, "null"], minimum: -27, maximum: -5, default: null}
        where: {type: [string, "null"], default: null}
        radial_selection: {enum: [auto, uniform, fitted], default: auto}
        check_volume_limited: {type: boolean, default: true}
        fiducial: *values
        range: *ranges
        fit:
          type: object
          default: {}
          additionalProperties: false
          properties: {statistics: *names, scales: *scales}
        box:
          type: [object, "null"]
          default: null
          additionalProperties: false
          required: [path, box_size, redshift]
          properties:
            path: {type: string}
            box_size: {type: number, exclusiveMinimum: 0}
            redshift: {type: number, minimum: 0, maximum: 10}
            regions: {type: [integer, "null"], default: null}
            columns:
              type: object
              default: {}
              additionalProperties: false
              properties: {x: *column, y: *column, z: *column, vz: *column, position: *column, velocity: *column}
        data:
          type: [object, "null"]
          default: null
          additionalProperties: false
          required: [vector]
          properties:
            vector: {type: string}
            covariance: {type: [string, "null"], default: null}
            statistics: *names
            cic: {enum: [pmf, moments, none, null], default: null}
            column: {type: [integer, "null"], minimum: 1, default: null}
            error_column: {type: [integer, "null"], minimum: 1, default: null}
            n:
              type: [object, "null"]
              default: null
              additionalProperties: false
              required: [value, error]
              properties: {value: {type: number}, error: {type: number, exclusiveMinimum: 0}}
            realisations: {type: [integer, "null"], minimum: 2, default: null}
            volume: {type: [number, "null"], minimum: 1000, default: null}
        published:
          <<: *values
          propertyNames:
            enum: [area, volume, mean_fibre_probability, share_cut_by_f_rand,
                   p_A_cen_positive, p_A_cen_positive_no_cic]

  statistics:
    type: object
    default: {}
    additionalProperties: false
    properties: {}

  model:
    type: object
    default: {}
    additionalProperties: false
    properties:
      occupation:
        type: string
        pattern: '^(zheng|lrg|elg)$|\.py:\w+$'
        description: "zheng, lrg, elg or file.py:function"
        default: zheng
      parameters:
        type: object
        default: {}
        propertyNames: {pattern: '^[A-Za-z]\w*$', description: "named with letters, digits and _"}
        additionalProperties:
          type: [object, "null"]
          additionalProperties: false
          properties:
            fiducial: {type: number}
            prior: *prior
            range: *width
            label: {type: string}
            assembly_bias: {type: boolean}
      range: *ranges
      axes:
        {type: string, pattern: '^(?!.*(.).*\1)[xyz]{1,3}$', description: "some of x, y and z", default: xyz}
      secondary_bins: {type: integer, minimum: 1, maximum: 8, default: 2}
      concentration_bias: {type: number, exclusiveMinimum: 0, default: 1}
      velocity_bias: {type: number, minimum: 0, default: 1}
      central_velocity_bias: {type: number, minimum: 0, default: 0}
      redshift_error: {type: number, minimum: 0, default: 0}
      concentration_bins:
        {type: [array, "null"], minItems: 1, items: {type: number, exclusiveMinimum: 0}, default: null}

  fit:
    type: object
    default: {}
    additionalProperties: false
    properties:
      cic: {enum: [auto, pmf, moments, thinned, none], default: auto}
      variants:
        type: array
        minItems: 1
        uniqueItems: true
        items:
          type: [string, object]
          pattern: '^(fiducial|no_cic|no_assembly_bias)$'
          description: "fiducial, no_cic, no_assembly_bias, or one of your own with a `name`"
          additionalProperties: false
          required: [name]
          properties:
            name: {type: string, pattern: '^[A-Za-z0-9_]{1,40}$', description: "letters, digits and _"}
            statistics: *names
            scales: *scales
            priors: *priors
            fixed: *values
        default: [fiducial, no_cic, no_assembly_bias]
      likelihoods:
        type: array
        minItems: 1
        uniqueItems: true
        items: {enum: [calibrated, paper]}
        default: [calibrated, paper]
      statistics: *names
      scales: *scales
      priors: *priors
      fixed: *values
      most_below_floor: {type: number, minimum: 0, maximum: 1, default: 0.1}
      sampler: {enum: [emcee, nuts], default: emcee}
      walkers: {type: [integer, "null"], default: null}
      steps: {type: [integer, "null"], minimum: 20, default: null}
      burn_in: {type: integer, minimum: 0, default: 100}
      autocorrelation_times: {type: number, minimum: 1, default: 50}
      effective_samples: {type: number, minimum: 1, default: 2000}
      max_steps: {type: integer, minimum: 20, default: 50000}
      emulate: {type: boolean, default: true}

  forecast:
    type: object
    default: {}
    additionalProperties: false
    properties:
      choices: {type: object, default: {}, maxProperties: 40, additionalProperties: {<<: *names, type: array}}
      volume_ratios: {type: array, minItems: 1, maxItems: 6, items: {type: number, exclusiveMinimum: 0}, default: [1]}

  figures:
    type: object
    default: {}
    additionalProperties: false
    properties:
      sample: {type: [string, "null"], default: null}
      importance_points: {type: integer, minimum: 50, maximum: 100000, default: 1000}

  validation:
    type: object
    default: {}
    additionalProperties: false
    properties:
      box_size: {type: number, minimum: 80, default: 160}
      mocks: {type: integer, minimum: 4, default: 200}
      tabulations: {type: integer, minimum: 2, default: 4}
      trial_points: {type: integer, minimum: 400, default: 6000}

  coverage:
    type: object
    default: {}
    additionalProperties: false
    properties:
      batches: {type: integer, minimum: 1, maximum: 1000, default: 36}
      mocks_per_batch: {type: integer, minimum: 1, default: 6}
      box_size: {type: number, minimum: 160, maximum: 1000, default: 250}
      mag_max: {type: number, minimum: -21.5, maximum: -20, default: -20.5}
      fibre_surveys: {type: integer, minimum: 2, default: 32}

  mimics:
    type: object
    default: {}
    additionalProperties: false
    properties:
      box_size: {type: number, minimum: 80, maximum: 1000, default: 500}
      mocks: {type: integer, minimum: 1, maximum: 100, default: 3}

  tiled:
    type: object
    default: {}
    additionalProperties: false
    properties:
      tiles: {type: string, default: data/desi_tiles/bright_tiles.csv}
      positioners: {type: string, default: data/desi_tiles/positioners.csv}
      box_size: {type: number, minimum: 100, maximum: 1000, default: 400}
      bias_radius:
        type: object
        default: {}
        additionalProperties: false
        properties:
          dr1: {type: number, minimum: 3, maximum: 60, default: 60}
          three_passes: {type: number, minimum: 3, maximum: 60, default: 35}
      bias_universes: {type: integer, minimum: 1, maximum: 100, default: 2}
      coverage_radius: {type: number, minimum: 3, maximum: 60, default: 26.5}
      batches: {type: integer, minimum: 1, maximum: 1000, default: 7}
      mocks_per_batch: {type: integer, minimum: 1, default: 6}
