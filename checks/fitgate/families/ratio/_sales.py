"""A table's sales, as every ratio check reads them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fitgate.errors import InputError
from fitgate.inputs import Inputs
from fitgate.stats.confidence import Floats
from fitgate.stats.kish import effective_size
from fitgate.stats.ratios import Sales
from fitgate.tables import Grouping, Table
from fitgate.verdict.phrasing import plural

Segment = Mapping[str, str] | None

_FEWEST_EFFECTIVE = 5


@dataclass(frozen=True)
class SalesTable:
    table: Table
    whole: Sales
    rows: NDArray[np.intp]
    """The table's row for each of the sales. A row whose weight is 0 is no sale."""

    def repriced(self, factors: Floats) -> "SalesTable":
        """With each sale's price multiplied."""
        whole = Sales(self.whole.price * factors, self.whole.estimate, self.whole.weights)
        return replace(self, whole=whole, rows=self.rows[whole.order])

    def members(self, by: Grouping) -> dict[str, NDArray[np.intp]]:
        """For each group that has sales, their positions in `whole`, ascending."""
        codes, labels = self.table.group_codes(by)
        codes = codes[self.rows]
        ends = np.cumsum(np.bincount(codes, minlength=len(labels)))
        members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
        parts = zip(labels, members, strict=True)
        return {label: each for label, each in parts if len(each)}

    def parts(self, groupings: Sequence[Grouping]) -> Iterator[tuple[Segment, Sales]]:
        """All the sales, then those of each segment."""
        yield None, self.whole
        for by in groupings:
            for label, members in self.members(by).items():
                yield by.segment(label), self.whole.part(members)


def sales_of(inputs: Inputs, table: Table) -> SalesTable:
    return inputs.remember(("sales", table), lambda: read_sales(inputs, table))


def require_prices(inputs: Inputs) -> None:
    if inputs.task != "regression":
        raise InputError("a ratio study needs prices, but the target holds classes.")


def read_sales(inputs: Inputs, table: Table, unfit: NDArray[np.bool_] | None = None) -> SalesTable:
    require_prices(inputs)
    price, estimate = inputs.target(table), inputs.predictions(table).values
    weights = inputs.weights(table)
    rows = np.arange(table.rows) if weights is None else np.flatnonzero(weights)
    if unfit is not None:
        rows = rows[~unfit[rows]]
    if not len(rows):
        raise InputError(f"table '{table.name}' has no sale left to study.")
    price, estimate = price[rows], estimate[rows]
    _require_positive(inputs, table, price, estimate)
    whole = Sales(price, estimate, None if weights is None else weights[rows])
    return SalesTable(table, whole, rows[whole.order])


def _require_positive(
    inputs: Inputs, table: Table, price: NDArray[np.float64], estimate: NDArray[np.float64]
) -> None:
    faults, remedies = [], []
    stored = inputs.stored_columns()
    for noun, values, columns in (
        ("price", price, [inputs.role("target")]),
        ("estimate", estimate, stored),
    ):
        if count := np.count_nonzero(~(np.isfinite(values) & (values > 0))):
            faults.append(plural(int(count), noun))
            remedies.append(
                f"leave them out with `where: {{{columns[0]}: {{min: 1}}}}`"
                if columns
                else "make the model's estimates positive, as a log target does"
            )
    if faults:
        raise InputError(
            f"table '{table.name}' has {' and '.join(faults)} that cannot give a ratio, being "
            f"zero, negative, null or infinite (of {plural(len(price), 'sale')}). "
            f"To go on, {' and '.join(remedies)}."
        )


def too_few(sales: int, min_rows: int) -> str:
    return f"too few sales to judge ({sales:,}; min_rows is {min_rows})"


def too_uneven(sales: Sales) -> str | None:
    """Why the weights leave too little to study, if they do."""
    effective = effective_size(sales.weights / sales.weights.max())
    if effective >= min(_FEWEST_EFFECTIVE, len(sales) / 2):
        return None
    return (
        f"the weights are so uneven that {plural(len(sales), 'sale')} count as "
        f"{effective:.1f}, too few to judge"
    )
