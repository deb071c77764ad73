import datetime, decimal
import pyarrow as pa, pyarrow.parquet as pq

pq.write_table(pa.table({
    "id": pa.array([9007199254740993, 2, 3], pa.int64()),
    "price": pa.array([decimal.Decimal("123456789012345678901234567890.10"), None, decimal.Decimal("3")], pa.decimal128(38, 2)),
    "day": [datetime.date(2026, 1, 2), None, None],
    "at": pa.array([datetime.datetime(2026, 1, 1, 1, 2, 3, 456789)] * 3, pa.timestamp("us")),
    "stock": [{"qty": 1}, {"qty": None}, {"qty": 20}],
    "labels": pa.array([[("Colour", "red")], [], None], pa.map_(pa.string(), pa.string())),
}), "stock.parquet")
