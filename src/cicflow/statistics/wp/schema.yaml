# This statistic's keys, which join the workflow's config.schema.yaml.
properties:
  statistics:
    properties:
      rp_edges: {type: [array, "null"], items: {type: number}, default: null}
      pi_max: {type: number, minimum: 1, default: 40}
  wp:
    type: object
    default: {}
    additionalProperties: false
    properties:
      engine: {enum: [builtin, corrfunc, pycorr], default: builtin}
      randoms_per_galaxy: {type: number, minimum: 1, default: 60}
  model:
    properties:
      pairs: {type: number, minimum: 1.0e+5, maximum: 1.0e+11, default: 5.0e+8}
