# This statistic's keys, which join the workflow's config.schema.yaml.
properties:
  statistics:
    properties:
      cylinders:
        type: object
        default: {}
        additionalProperties:
          type: object
          additionalProperties: false
          required: [radius]
          properties:
            radius: {type: number, exclusiveMinimum: 0}
            half_length: {type: number, exclusiveMinimum: 0, default: 10}
            inner_radius: {type: number, minimum: 0, default: 0}
            edges: {type: [array, "null"], items: {type: number}, default: null}
            thinning: {type: array, items: {type: number}, default: []}
            centres: {enum: [galaxies, random], default: galaxies}
