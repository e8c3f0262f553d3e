# A regression gate with a time split. `fitgate checks NAME` explains any check.
name: ames
extends: avm                            # the regression checks, and the sales ratio study

data:
  train: data/train.parquet             # sales to July 2009
  test: data/test.parquet               # the twelve months after

columns:
  target: price
  id: pid
  time: sale_date
  segments: [neighborhood]

# No test sale may be earlier than train's last, and mild drift between the two only warns.
split: time

model: models/boosted.skops             # undoes its own Box-Cox transform
baseline:
  path: models/linear.skops
  inverse: exp                          # it predicts log(price)

checks:
  # Limits are in dollars and percent, whatever scale a model was trained on.
  - model.metric: {metric: rmse, max: 30000}
  - model.metric: {metric: mdape, max: 10}
  - model.metric: {metric: mdape, by: neighborhood, max: 15, severity: warn}

  # The preset asks only that the candidate be no worse than the baseline.
  - compare.metric: {require: better}

  - missing.rate:
      max: 0.02
      per_column: {lot_frontage: {max: 0.25}}

  # Rules on columns. Each may be written inline or kept in its library's own file.
  - schema.pandera:
      table: [train, test]
      schema:
        columns:
          pid: {dtype: str, str_matches: '^\d{10}$'}
          living_area: {dtype: int, greater_than: 0}
          overall_quality: {dtype: int, in_range: {min_value: 1, max_value: 10}}
          central_air: {dtype: str, isin: [Y, N]}
  - schema.expectations: {table: [train, test], suite: ames_sales.json}
