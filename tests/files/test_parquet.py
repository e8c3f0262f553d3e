import datetime as dt
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fitgate.errors import InputError
from fitgate.tables.files import Expected, ReadOptions, open_source


@pytest.fixture
def save(tmp_path):
    def saved(name, columns, **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), tmp_path / name, **options)
        return tmp_path / name

    return saved


def test_columns_come_back_as_stored_with_text_as_dictionaries(read, save):
    columns = {"a": [2**53 + 1, None], "a.b": ["x", None], "list": [[1], []]}
    table = read(save("t.parquet", columns, row_group_size=1))
    assert table.all() == columns
    assert pa.types.is_dictionary(table.columns["a.b"].type)


def test_ids_come_back_as_plain_text_however_they_were_stored(save, tmp_path):
    save("parts/a.parquet", {"PIN": ["01", None]})
    save("parts/b.parquet", {"PIN": pa.array(["02", "02"]).dictionary_encode()})
    source = open_source(tmp_path / "parts", ReadOptions(), Expected(ids=frozenset({"pin"})))
    assert source.column("PIN").to_pylist() == ["01", None, "02", "02"]
    assert source.column("PIN").type == source.schema.field("PIN").type == pa.large_string()


def test_threads_read_the_same_columns(save):
    columns = {f"c{at}": [f"{at}-{row % 7}" for row in range(2000)] for at in range(8)}
    source = open_source(save("t.parquet", columns, row_group_size=300), ReadOptions(), Expected())
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda name: source.column(name).to_pylist(), list(columns) * 5))
    assert found == list(columns.values()) * 5


def test_a_wide_file_is_not_opened_again_for_each_column(read, save, monkeypatch):
    opened, reader = [], pq.ParquetFile
    monkeypatch.setattr(pq, "ParquetFile", lambda *a, **k: opened.append(a) or reader(*a, **k))
    columns = {f"c{at}": [f"L{at}" if at % 2 else at] for at in range(50)}
    assert read(save("t.parquet", columns)).all() == columns
    assert len(opened) == 2


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="open files cannot be counted")
def test_a_folder_of_many_parts_keeps_few_files_open(read, save, tmp_path):
    for at in range(120):
        save(f"t/{at:03}.parquet", {"n": [at], "label": [str(at)]})
    before = len(list(Path("/dev/fd").iterdir()))
    table = read(tmp_path / "t")
    assert table.all() == {"n": list(range(120)), "label": list(map(str, range(120)))}
    assert len(list(Path("/dev/fd").iterdir())) - before < 40


def test_reading_needs_no_pandas(save):
    script = (
        "import sys, pathlib; from fitgate.tables.files import *;"
        "open_source(pathlib.Path(sys.argv[1]), ReadOptions(), Expected()).column('a');"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, save("t.parquet", {"a": ["x"]})], check=True)


def test_a_spark_folder_with_partitions(read, save, tmp_path):
    save("t/town=007/year=2023/part-0.snappy.parquet", {"n": [1, 2]})
    save("t/town=7/year=2024/part-0.snappy.parquet", {"n": [3]})
    save("t/town=__HIVE_DEFAULT_PARTITION__/year=2024/000000_0", {"n": [4]})
    for name in ("_SUCCESS", "town=7/year=2024/.part-0.snappy.parquet.crc", "README.md"):
        (tmp_path / "t" / name).write_text("not Parquet")
    assert read(tmp_path / "t").all() == {
        "n": [1, 2, 3, 4],
        "town": ["007", "007", "7", None],
        "year": [2023, 2023, 2024, 2024],
    }


def test_partition_names_are_unescaped(read, save, tmp_path):
    save("t/town=Red%20Hill%2FEast/0.parquet", {"n": [1]})
    assert read(tmp_path / "t")["town"] == ["Red Hill/East"]


def test_parts_whose_schemas_differ_are_united(read, save, tmp_path):
    noon = dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC)
    zoned = [pa.array([noon], pa.timestamp("ms", zone)) for zone in ("UTC", "+02:00")]
    save("t/0.parquet", {"n": [1], "s": pa.array([None], pa.float64()), "t": zoned[0]})
    save("t/1.parquet", {"s": ["x"], "n": [2.5], "t": zoned[1], "new": [True]})
    table = read(tmp_path / "t")
    assert table.all() == {"n": [1, 2.5], "s": [None, "x"], "t": [noon] * 2, "new": [None, True]}
    assert "'new' is absent from 1 file" in table.notes


def test_parts_that_disagree_are_named(read, save, tmp_path):
    save("t/0.parquet", {"pin": [7]})
    save("t/1.parquet", {"pin": ["007"]})
    with pytest.raises(InputError, match=r"int64 in 0\.parquet and as text in 1\.parquet"):
        read(tmp_path / "t")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("_delta_log/0.json", "Delta"),
        ("_temporary/0/part", "unfinished"),
        ("1.parquet", "cut short"),
    ],
)
def test_a_folder_that_would_give_the_wrong_rows_is_refused(read, save, tmp_path, extra, message):
    save("t/0.parquet", {"n": [1]})
    save(f"t/{extra}", {"n": [1]}).write_bytes(b"")
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t")


def test_a_folders_hash_follows_its_parts_alone(read, save, tmp_path):
    save("t/0.parquet", {"n": [1]})
    before = read(tmp_path / "t").source.sha256()
    (tmp_path / "t" / "_SUCCESS").touch()
    assert read(tmp_path / "t").source.sha256() == before
    save("t/0.parquet", {"n": [2]})
    assert read(tmp_path / "t").source.sha256() != before


def test_int96_keeps_the_year_9999(read, save):
    columns = {"t": [dt.datetime(9999, 12, 31, 3)]}
    path = save("t.parquet", columns, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path).all() == columns


@pytest.mark.parametrize(
    ("index", "kept"),
    [
        (pd.Index([5, 5, 9]), {}),
        (pd.Index(["a", "b", "c"], name="pin"), {"pin": ["a", "b", "c"]}),
        (pd.RangeIndex(1, 4, name="pin"), {"pin": [1, 2, 3]}),
    ],
)
def test_only_a_named_pandas_index_is_a_column(read, tmp_path, index, kept):
    pd.DataFrame({"n": [1, 2, 3]}, index).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").all() == {"n": [1, 2, 3], **kept}


def test_stored_text_is_parsed_only_when_declared_or_the_time(read, save):
    path = save("t.parquet", {"Price": ["$1,200"], "sold": ["1/31/2024"], "tract": ["101.00"]})
    asked = {"declared": {"price": "number"}, "likely": {"tract": "number"}, "time": "sold"}
    assert read(path, names=["price"], **asked).all() == {
        "price": [1200],
        "sold": [dt.date(2024, 1, 31)],
        "tract": ["101.00"],
    }


def test_nulls_and_labels_stored_as_bytes(read, save):
    path = save("t.parquet", {"n": [-999, 1], "s": ["?", "a"], "pin": [b"07", b"08"]})
    table = read(path, nulls=[-999, "?"], likely={"pin": "category"})
    assert table.all() == {"n": [None, 1], "s": [None, "a"], "pin": ["07", "08"]}


def test_a_damaged_page_is_an_error_of_its_column_alone(save):
    columns = {"a": list(range(1000)), "b": [1] * 1000}
    path = save("t.parquet", columns, write_page_checksum=True, compression="none")
    data = bytearray(path.read_bytes())
    data[500] ^= 1
    path.write_bytes(data)
    source = open_source(path, ReadOptions(), Expected())
    assert source.column("b").to_pylist() == columns["b"]
    with pytest.raises(InputError, match="damaged"):
        source.column("a")


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [(b"north", b"nor\xffh"), (b"\x02\xc8\x01\x00", b"\x02\xc8\x01\x03")],
    ids=["not UTF-8", "a label that does not exist"],
)
def test_damaged_labels_are_refused_without_a_checksum(save, sound, damaged):
    columns = {"town": ["north"] * 100 + ["east", "west"] * 4}
    path = save("t.parquet", columns, compression="none", write_statistics=False)
    assert path.read_bytes().count(sound) == 1
    path.write_bytes(path.read_bytes().replace(sound, damaged))
    with pytest.raises(InputError, match="damaged"):
        open_source(path, ReadOptions(), Expected()).column("town")


def opened(path):
    return open_source(path, ReadOptions(), Expected())


def test_text_in_a_delta_encoding_reads_as_any_other(save):
    ids = {"id": [f"p{at % 50}" for at in range(500)]}
    delta = save("d.parquet", ids, use_dictionary=False, column_encoding={"id": "DELTA_BYTE_ARRAY"})
    assert opened(delta).column("id").to_pylist() == ids["id"]
    assert opened(delta).column("id").type == opened(save("p.parquet", ids)).column("id").type


def test_pages_longer_than_the_read_buffer(save):
    values = {name: [at / 7 + ord(name) for at in range(105_000)] for name in "abc"}
    source = opened(save("long.parquet", values, row_group_size=7000))
    assert {name: source.column(name).to_pylist() for name in "abc"} == values


@pytest.mark.skipif(sys.platform != "linux", reason="counts open files through /proc")
def test_many_tables_hold_few_files_open(save, tmp_path):
    for at in range(40):
        save(f"parts/{at}.parquet", {"n": [at]})
    before = len(list(Path("/proc/self/fd").iterdir()))
    tables = [opened(tmp_path / "parts") for _ in range(8)]
    assert {pa.compute.sum(each.column("n")).as_py() for each in tables} == {780}
    assert len(list(Path("/proc/self/fd").iterdir())) - before <= 32
