"""Write small made-up files in the shape of the Cook County Assessor's pipeline.

No value here is real. With the real files, this script is not needed.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression

DATA = Path(__file__).parent / "data"
HOMES, SALES = 20_000, 5_000
FIRST_SALE, ASSESSMENT_DATE = pd.Timestamp("2021-01-01"), pd.Timestamp("2025-01-01")
TOWNSHIP_PREMIUM = {"10": 0.3, "17": 0.45, "37": -0.4, "72": 0.0}
KEPT_IN_OUTPUTS = [
    "meta_sale_document_num",
    "meta_pin",
    "meta_sale_date",
    "meta_sale_price",
    "meta_township_code",
    "meta_class",
]


def make_homes(rng: np.random.Generator) -> pd.DataFrame:
    area = rng.lognormal(7.3, 0.35, HOMES).round()
    return pd.DataFrame(
        {
            "meta_pin": [f"{pin:014}" for pin in 10**12 + np.arange(HOMES) * 10**4],
            "meta_township_code": rng.choice(list(TOWNSHIP_PREMIUM), HOMES),
            "meta_class": np.select([area < 1000, area <= 1800], ["202", "203"], "204"),
            "ind_pin_is_multicard": rng.random(HOMES) < 0.02,
            "char_bldg_sf": area,
            "char_land_sf": rng.lognormal(8.6, 0.4, HOMES).round(),
            "char_yrblt": rng.integers(1890, 2021, HOMES),
            "char_air": rng.choice(["Central A/C", "No Central A/C"], HOMES),
            "loc_latitude": rng.uniform(41.5, 42.1, HOMES),
        }
    )


def at_date(homes: pd.DataFrame, dates: pd.Series) -> pd.DataFrame:
    days = (dates - FIRST_SALE).dt.days
    return homes.assign(time_sale_year=dates.dt.year, time_sale_day=days)


def make_sales(homes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Some homes sell twice, and some prices are not at arm's length."""
    sales = homes.sample(SALES, replace=True, random_state=rng, ignore_index=True)
    dates = pd.Series(FIRST_SALE + pd.to_timedelta(np.sort(rng.integers(0, 1461, SALES)), "D"))
    sales = at_date(sales, dates)
    log_price = (
        6.2
        + 0.7 * np.log(sales["char_bldg_sf"])
        + 0.15 * np.log(sales["char_land_sf"])
        + 0.00008 * (sales["char_yrblt"] - 1955) ** 2
        + 0.08 * (sales["char_air"] == "Central A/C")
        + 0.5 * (sales["loc_latitude"] - 41.8)
        + 0.0001 * sales["time_sale_day"]
        + sales["meta_township_code"].map(TOWNSHIP_PREMIUM)
        + rng.normal(0, 0.12, SALES)
    )
    outlier = rng.random(SALES) < 0.05
    return sales.assign(
        meta_sale_document_num=[str(2_100_000_000 + at) for at in range(SALES)],
        meta_sale_date=dates.dt.date,
        meta_sale_price=(np.exp(log_price) * np.where(outlier, 0.2, 1)).round(-2),
        sv_is_outlier=outlier,
    )


def write_outputs(sales: pd.DataFrame) -> None:
    """Both models are fitted on the earlier sales, and predict those and the latest 15%."""
    sales = sales[~sales["sv_is_outlier"] & ~sales["ind_pin_is_multicard"]]
    features = pd.get_dummies(sales.filter(regex="^(char_|loc_|time_|meta_township)"))
    features, target = features.to_numpy(float), np.log(sales["meta_sale_price"].to_numpy())
    cut = int(len(sales) * 0.85)
    models = {
        "pred_card_initial_fmv": LGBMRegressor(num_leaves=12, n_jobs=1, verbose=-1),
        "pred_card_initial_fmv_lin": LinearRegression(),
    }
    outputs = sales[KEPT_IN_OUTPUTS].copy()
    for column, model in models.items():
        outputs[column] = np.exp(model.fit(features[:cut], target[:cut]).predict(features))
    outputs[:cut].to_parquet(DATA / "model_train_card.parquet", index=False)
    outputs[cut:].to_parquet(DATA / "model_test_card.parquet", index=False)


def main() -> None:
    DATA.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    homes = make_homes(rng)
    sales = make_sales(homes, rng)
    population = at_date(homes, pd.Series(ASSESSMENT_DATE, homes.index))
    population.to_parquet(DATA / "assessment_data.parquet", index=False)
    sales.to_parquet(DATA / "training_data.parquet", index=False)
    write_outputs(sales)


if __name__ == "__main__":
    main()
