# A gate for a text classifier. `fitgate checks NAME` explains any check.
name: fine_foods
extends: classification

data:
  train: data/train.parquet
  test: data/test.parquet

columns:
  target: score
  positive: great                       # five stars
  entity: product
  types: {review: text}                 # free text, and not a category with 4,000 levels

split: group                            # no product may be in both train and test

model: models/boosted.skops             # `fitgate compare` puts each candidate in its place
baseline: models/tree.skops

checks:
  - model.metric: {metric: roc_auc, min: 0.75}

  # The preset only warns. Block a model whose probabilities cannot be read as chances.
  - model.calibration: {severity: fail}
