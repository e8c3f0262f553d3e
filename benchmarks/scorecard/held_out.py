"""Tables that are kept for the final figures, and that no rule may be shaped on."""

import pandas as pd

from benchmarks.scorecard.tables import Table


def _some(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sample(6000, random_state=0)


def _occupants(rows: pd.DataFrame) -> pd.DataFrame:
    known = _some(rows[rows["injSeverity"] <= 4])
    return known.assign(severe=(known["injSeverity"] >= 3).map({True: "yes", False: "no"}))


def _stops(rows: pd.DataFrame) -> pd.DataFrame:
    known = _some(rows.dropna(subset=["personSearch", "race", "gender"]))
    when = pd.to_datetime(known["date"]).dt.tz_localize(None)
    return known.assign(date=when, hour=when.dt.hour)


def _days(rows: pd.DataFrame) -> pd.DataFrame:
    """The stations' columns hold their riders of two weeks before."""
    date = pd.to_datetime(rows["date"])
    sky = (rows["percip_max"] > 0).map({True: "wet", False: "dry"})
    return rows.assign(date=date, weekday=date.dt.day_name(), sky=sky)


def _weighed(rows: pd.DataFrame) -> pd.DataFrame:
    return _some(rows.dropna(subset=["weight", "hindfoot_length", "sex", "genus"]))


def _orders(rows: pd.DataFrame) -> pd.DataFrame:
    items = rows.filter(like="item_").sum(axis=1)
    return _some(
        rows.assign(items=items, meal=(rows["hour"] < 16).map({True: "day", False: "eve"}))
    )


# fmt: off
HELD_OUT = {
    "crashes": Table(
        "DAAG", "nassCDS", "classification", "severe", "ageOFocc", "seatbelt", "dvcat",
        time="yearacc", positive="yes", prepare=_occupants,
        only=("dvcat", "airbag", "seatbelt", "frontal", "sex", "ageOFocc", "yearVeh", "occRole"),
    ),
    "stops": Table(
        "carData", "MplsStops", "classification", "personSearch", "hour", "problem",
        "policePrecinct", time="date", positive="YES", prepare=_stops,
        only=("problem", "race", "gender", "lat", "long", "policePrecinct", "hour"),
    ),
    "heart": Table(
        "DAAG", "monica", "classification", "outcome", "age", "sex", "smstat",
        time="yronset", positive="dead", not_features=("hosp",),
    ),
    "ridership": Table(
        "modeldata", "Chicago", "regression", "ridership", "Clark_Lake", "sky", "weekday",
        time="date", prepare=_days,
        only=("Clark_Lake", "Austin", "Belmont", "temp", "humidity", "wind", "sky", "weekday"),
    ),
    "rodents": Table(
        "ratdat", "complete", "regression", "weight", "hindfoot_length", "genus", "plot_type",
        time="year", prepare=_weighed,
        only=("hindfoot_length", "genus", "sex", "plot_type", "month"),
    ),
    "storms": Table(
        "dplyr", "storms", "regression", "wind", "lat", "status", "month",
        time="year", prepare=_some, only=("pressure", "lat", "long", "status", "month", "hour"),
    ),
    "deliveries": Table(
        "modeldata", "deliveries", "regression", "time_to_delivery", "distance", "meal", "day",
        prepare=_orders, only=("hour", "day", "distance", "items", "meal"),
    ),
    "interest": Table(
        "openintro", "loans_full_schema", "regression", "interest_rate", "total_debit_limit",
        "verified_income", "homeownership", prepare=_some,
        only=(
            *("annual_income", "debt_to_income", "verified_income", "homeownership", "term"),
            *("total_debit_limit", "total_credit_utilized", "inquiries_last_12m", "emp_length"),
            *("account_never_delinq_percent", "loan_purpose", "loan_amount"),
        ),
    ),
}
# fmt: on
