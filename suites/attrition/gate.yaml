# A gate for two imbalanced classes. `fitgate checks NAME` explains any check.
name: attrition
extends: classification

data:
  train: data/train.parquet             # down-sampled: half of these employees left
  test: data/test.parquet               # as it came: 16% left

columns:
  target: Attrition
  positive: "Yes"
  id: employee
  segments: [Gender]                    # reported on, though the model does not read it

model: models/logistic.skops

checks:
  # "Nobody leaves" is 84% accurate, so the limits are on metrics that it would fail.
  - model.metric: {metric: roc_auc, min: 0.75}
  - model.metric: {metric: balanced_accuracy, min: 0.7}
  - model.metric: {metric: recall, min: 0.65}
  - model.metric: {metric: precision, min: 0.3}

  # Refits the whole pipeline on folds of train, so that one lucky split cannot pass it.
  - model.cross_validation:
      metric: roc_auc
      scheme: stratified
      folds: 5
      min: 0.75
      max_spread: 0.1

  # Two of the preset's warnings come from down-sampling: `drift.target`, and `model.calibration`
  # as the probabilities run high. If they will be read as chances, make the second one block:
  # - model.calibration: {severity: fail}
