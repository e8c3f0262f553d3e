name: stored
extends: avm
data:
  train: train.parquet
  test:
    path: test.csv
    nulls: [unknown]
    where: {town: [north, south, east], sold_on: {min: 2021-02-01}, price: {above: 0}}
  population: population.parquet
columns:
  target: price
  id: pin
  time: sold_on
  segments: [town]
  prediction: estimate
  baseline: last_estimate
  features: [sqft, age]
  ignore: [lot]
  types: {town: category}
split: random
seed: 3
checks:
  - model.metric: {metric: rmse, max: 60000, warn: {max: 1e4}}
  - model.metric: {metric: mdape, max: 5, by: town, severity: warn}
  - missing.rate: {max: 0.05, per_column: {age: {max: 0.1}}}
  - drift.features: {reference: train, current: population, exclude: ["time_*"]}
  - balance.smd:
      waive: [{column: age, up_to: 2, reason: new builds always sell, until: 2999-06-30}]
  - schema.pandera: {name: sizes, schema: {columns: {sqft: {greater_than: 0}}}}
  - drift.multivariate: false
