# One check from each part of the mission, on the demo's files.
data: {train: data/train.parquet, test: data/test.parquet, population: data/population.parquet}
columns: {target: price, id: pid, time: sale_date, segments: [neighborhood]}
model: {path: models/sound.skops, inverse: exp}
checks:
  - schema.columns
  - schema.pandera: {schema: {columns: {living_area: {dtype: int, greater_than: 0}}}}
  - schema.expectations: {suite: ames_sales.json}
  - balance.smd
  - missing.rate: {max: 0.25}
  - missing.shift
  - drift.features
  - leakage.rows
  - leakage.fit
  - model.metric: {metric: rmse, max: 35000}
  - model.overfit
  - ratio.study
