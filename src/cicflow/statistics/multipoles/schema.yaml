# This statistic's keys, which join the workflow's config.schema.yaml.
properties:
  statistics:
    properties:
      multipoles:
        type: [object, "null"]
        default: null
        additionalProperties: false
        properties:
          s_edges: {type: [array, "null"], items: {type: number}, default: null}
          orders: {type: array, items: {type: integer}, default: [0, 2, 4]}
