# Writes the duckdb-*.parquet and pyarrow-*.parquet files beside it.
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

# The difference of two of these takes 33 bits, and DuckDB does not let it wrap around.
duckdb.sql("""copy (select (if(i % 2 = 0, 2147483647 - i, i - 2147483648))::int v from range(200) rows(i))
              to 'duckdb-deltas.parquet' (parquet_version v2)""")
fixed = pa.array([None if i % 3 == 0 or 50 < i < 150 else b"a%03d" % i for i in range(200)], pa.binary(4))
pq.write_table(pa.table({"v": fixed}), "pyarrow-deltas.parquet", use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY",
               data_page_size=10, write_batch_size=40, write_statistics=False, store_schema=False)

# Row groups without rows, and pages and dictionaries without values.
kinds = {"s": pa.string(), "i": pa.int32(), "b": pa.bool_(), "l": pa.list_(pa.int64()), "n": pa.null()}
schema = pa.schema(kinds)
for version, options in [("1.0", {}), ("2.0", {"use_dictionary": False, "column_encoding": {"s": "DELTA_BYTE_ARRAY", "i": "DELTA_BINARY_PACKED"}})]:
    with pq.ParquetWriter(f"pyarrow-empty-v{version[0]}.parquet", schema, data_page_version=version, store_schema=False, **options) as writer:
        for rows in [[], [{}, {}], [], [{"s": "", "i": 1, "b": True, "l": []}], []]:
            writer.write_table(pa.Table.from_pylist(rows, schema))
