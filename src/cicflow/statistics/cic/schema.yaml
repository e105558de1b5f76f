# This statistic's keys, which join the workflow's config.schema.yaml.
properties:
  statistics:
    properties:
      cylinder_radius: {type: number, exclusiveMinimum: 0, default: 2}
      cylinder_half_length: {type: number, exclusiveMinimum: 0, default: 10}
      cic_edges: {type: [array, "null"], items: {type: number, maximum: 2000}, default: null}
      cic_thinning: {type: array, items: {type: number}, default: [0.025, 0.1, 0.25, 0.5]}
  cic:
    type: object
    default: {}
    additionalProperties: false
    properties:
      min_f_rand: {type: number, minimum: 0, maximum: 1, default: 0.9}
      thinned_min_f_rand: {type: number, minimum: 0, maximum: 1, default: 0.7}
      min_randoms_per_cylinder: {type: number, minimum: 0, default: 200}
  model:
    properties:
      predictor: {enum: [exact, monte_carlo, analytic], default: exact}
      cylinders_searched: {type: integer, minimum: 1000, maximum: 10000000, default: 400000}
      cylinders_kept: {type: integer, minimum: 1000, default: 49152}
      max_weight: {type: number, exclusiveMinimum: 0, maximum: 1, default: 0.05}
      min_quantile: {type: number, minimum: 0, exclusiveMaximum: 1, default: 1.0e-4}
      draws: {type: integer, minimum: 1, maximum: 1000, default: 10}
