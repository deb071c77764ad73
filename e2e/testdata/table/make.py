# Writes one table in each typed format, with pyarrow, fastavro and pyspark 3.5. Run it in this folder with TZ=UTC.
import datetime as dt, glob, shutil, tempfile
from decimal import Decimal

import fastavro
import pyarrow as pa, pyarrow.orc, pyarrow.parquet
from pyspark.sql import SparkSession

maybe = lambda kind: ["null", kind]
logical = lambda kind, name, **more: {"type": kind, "logicalType": name, **more}
decimal = lambda precision, scale: (pa.decimal128(precision, scale), logical("bytes", "decimal", precision=precision, scale=scale))
record = lambda name, kinds: {"type": "record", "name": name, "fields": [{"name": n, "type": maybe(avro)} for n, (_, avro) in kinds.items()]}
struct = lambda name, kinds: (pa.struct({n: arrow for n, (arrow, _) in kinds.items()}), record(name, kinds))
list_of = lambda kind: (pa.list_(kind[0]), {"type": "array", "items": maybe(kind[1])})
map_of = lambda kind: (pa.map_(pa.string(), kind[0]), {"type": "map", "values": maybe(kind[1])})

# Each type as Arrow and as Avro name it.
flat = {
    "bool": (pa.bool_(), "boolean"), "tiny": (pa.int8(), "int"), "short": (pa.int16(), "int"), "int": (pa.int32(), "int"), "long": (pa.int64(), "long"),
    "float": (pa.float32(), "float"), "double": (pa.float64(), "double"), "price": decimal(9, 2), "wide": decimal(38, 10),
    "text": (pa.string(), "string"), "bytes": (pa.binary(), "bytes"), "day": (pa.date32(), logical("int", "date")),
    "at": (pa.timestamp("us", "UTC"), logical("long", "timestamp-micros")), "local": (pa.timestamp("us"), logical("long", "local-timestamp-micros")),
}
kinds = {"id": flat["text"], **flat, "all": struct("all", flat), "deep": map_of(list_of(struct("point", {"v": list_of(flat["double"])})))}
low = dict(bool=False, tiny=-128, short=-32768, int=-2**31, long=-2**63, float=-0.1, double=-1e-300, price=Decimal("-1.20"),
           wide=Decimal("-" + "9" * 28 + "." + "9" * 10), text="", bytes=b"", day=dt.date(1, 1, 1),
           at=dt.datetime(1969, 12, 31, 23, 59, 58, 999000, dt.timezone.utc), local=dt.datetime(1900, 1, 1))
high = dict(bool=True, tiny=127, short=32767, int=2**31 - 1, long=2**63 - 1, float=float("inf"), double=float("nan"), price=Decimal("0.00"),
            wide=Decimal("1E-10"), text='é"<\n😀', bytes=b"\0\xff", day=dt.date(9999, 12, 31),
            at=dt.datetime(2026, 3, 29, 1, 30, 0, 1000, dt.timezone.utc), local=dt.datetime(2026, 3, 29, 2, 30, 0, 123000))
rows = [  # The keys of a map are in order, because Spark sorts them for ORC.
    {"id": "a", **low, "all": low, "deep": {"": [], "a": None, "z": [{"v": [1.5, None]}, None, {"v": []}, {"v": None}]}},
    {"id": "b", **high, "all": high, "deep": {}},
    {"id": "c", "all": {}},
]
table = pa.Table.from_pylist(rows, pa.schema({n: arrow for n, (arrow, _) in kinds.items()}))
pa.parquet.write_table(table, "pyarrow.parquet", store_schema=False)
pa.orc.write_table(table, "pyarrow.orc")
with pa.ipc.new_file("pyarrow.arrow", table.schema) as writer:
    writer.write(table)
with open("fastavro.avro", "wb") as file:
    fastavro.writer(file, record("row", kinds), rows)

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").config("spark.driver.bindAddress", "127.0.0.1") \
    .config("spark.driver.host", "127.0.0.1").config("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY") \
    .config("spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED").getOrCreate()
for name in ["parquet", "orc"]:
    with tempfile.TemporaryDirectory() as folder:
        spark.read.parquet("pyarrow.parquet").write.mode("overwrite").format(name).save(folder)
        shutil.copy(glob.glob(f"{folder}/*.{name}")[0], f"spark.{name}")
