# A gate on the stored predictions of the Cook County Assessor's R pipeline.
# `fitgate checks NAME` explains any check.
name: cook_county
extends: avm

data:
  # The pipeline's outputs: prices and predictions, and almost no features.
  train: data/model_train_card.parquet
  test: data/model_test_card.parquet
  # Its inputs, which hold the features.
  sales:
    path: data/training_data.parquet
    where: {sv_is_outlier: false, ind_pin_is_multicard: false}
  population:
    path: data/assessment_data.parquet
    where: {ind_pin_is_multicard: false}   # one row for each PIN, like the sales

columns:
  target: meta_sale_price
  prediction: pred_card_initial_fmv
  baseline: pred_card_initial_fmv_lin
  id: meta_sale_document_num
  entity: meta_pin                      # a home may sell in both train and test; a deed may not
  time: meta_sale_date
  segments: [meta_township_code, meta_class]
  # Replace these with the model's own predictors. `time_*` is constant in the population by
  # design: the checks see that it follows `time`, and leave it out of those comparisons.
  features: [meta_township_code, "char_*", "loc_*", "time_*"]

split: time

checks:
  # Limits on the predictions. The preset adds the ratio study, by township and by class.
  - model.metric: {metric: mdape, max: 15}
  - model.metric: {metric: mdape, by: meta_township_code, max: 20, severity: warn}
  - compare.metric: {require: better}

  # The preset looks for features in train and test. Point these checks at `sales` instead.
  - schema.columns: &sales_against_population {reference: sales, current: population}
  - schema.range: *sales_against_population
  - missing.shift: *sales_against_population
  - drift.categories: *sales_against_population
  - data.changes: {current: sales}
  - data.collinearity: &sales {table: sales}
  - data.constant: *sales
  - data.outliers: *sales
  - data.placeholders: *sales
  - missing.informative: *sales
  - leakage.target: *sales
  - drift.features: {table: sales, by: year}
  - drift.multivariate: {table: sales, by: year}
  - drift.features[year]: false

  # With no features to match, a copied sale is told by its home and date.
  - leakage.rows: {columns: [meta_pin, meta_sale_date]}
  - data.duplicates: {columns: [meta_pin, meta_sale_date]}
