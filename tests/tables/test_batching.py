import pyarrow as pa
import pytest

from fitgate.tables.local import batching


@pytest.mark.parametrize(
    ("rows", "held_cells", "readings"), [(103, 500, 1), (103, 80, 3), (103, 1, 6), (0, 1, 1)]
)
def test_a_large_table_comes_whole_and_in_order_from_a_few_readings(
    monkeypatch, rows, held_cells, readings
):
    monkeypatch.setattr(batching, "BATCH_CELLS", 20)
    monkeypatch.setattr(batching, "HELD_CELLS", held_cells)
    towns = [None if n % 7 == 0 else f"t{n // 9}" for n in range(rows)]
    chunks = [pa.array(part, pa.string()).dictionary_encode() for part in (towns[:45], towns[45:])]
    table = pa.table({"n": pa.array(range(rows), pa.int64()), "town": pa.chunked_array(chunks)})
    asked = []

    def read(name):
        asked.append(name)
        return table[name]

    pieces = list(batching.pieces(read, ["n", "town"], rows))
    assert [len(each) for each in pieces] == [10] * (rows // 10) + [rows % 10]
    assert pa.concat_tables(pieces).to_pydict() == {"n": list(range(rows)), "town": towns}
    assert asked.count("n") == readings
