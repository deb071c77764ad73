# Writes the files beside it, with fastavro and with Spark 3.5.6, which uses Avro's Java library.
# Its argument is the path of org.apache.spark:spark-avro_2.12:3.5.6.
import datetime as dt
import glob
import shutil
import sys
import tempfile
import uuid
from decimal import Decimal

import fastavro
from pyspark.sql import SparkSession


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def logical(base, kind, **more):
    return {"type": base, "logicalType": kind, **more}


def write(name, schema, rows, **options):
    with open(name, "wb") as out:
        fastavro.writer(out, schema, rows, sync_marker=bytes(range(200, 216)), **options)


for codec in ["null", "deflate", "snappy", "bzip2", "xz", "zstandard"]:
    write(f"fastavro-{codec}.avro", record("r", id="long", v=["null", "string"]),
          [{"id": i, "v": f"value {i}" if i % 3 else None} for i in range(60)], codec=codec, sync_interval=150)

ID = uuid.UUID("123e4567-e89b-12d3-a456-426614174000")
types = {
    "fixed_decimal": (logical("fixed", "decimal", name="d", size=8, precision=12, scale=3), Decimal("-1.280")),
    "bytes_decimal": (logical("bytes", "decimal", precision=5), Decimal("128")),
    "big_decimal": (logical("bytes", "big-decimal"), b"\x04\x04\xd2\x04"),
    "millis": (logical("long", "timestamp-millis"), -1),
    "nanos": (logical("long", "timestamp-nanos"), 1_000_000_001),
    "local_millis": (logical("long", "local-timestamp-millis"), dt.datetime(2026, 1, 31, 8, 30)),
    "clock_millis": (logical("int", "time-millis"), dt.time(8, 30, 0, 250000)),
    "clock_micros": (logical("long", "time-micros"), dt.time(23, 59, 59, 1)),
    "text_uuid": (logical("string", "uuid"), ID),
    "fixed_uuid": (logical("fixed", "uuid", name="u", size=16), ID.bytes),
    "duration": (logical("fixed", "duration", name="p", size=12), b"mmmmddddssss"),
    "unknown": (logical("int", "celsius"), -40),
    "misplaced": (logical("string", "date"), "soon"),
    "enum": ({"type": "enum", "name": "a.b.colour", "symbols": ["RED", "GREEN"]}, "GREEN"),
    "again": ({"type": "array", "items": "a.b.colour"}, ["RED"]),
    "nothing": ("null", None),
    "list": (record("node", v="int", next=["null", "node"]), {"v": 1, "next": {"v": 2, "next": None}}),
}
write("types.avro", {**record("r", **{n: t for n, (t, _) in types.items()}), "namespace": "shop"}, [{n: v for n, (_, v) in types.items()}])

mixed = ["null", "long", "string", "boolean", "bytes", {"type": "array", "items": ["int", "string", "null"]}]
write("unions.avro", record("r", v=mixed), [{"v": v} for v in [None, 7, "", "a\"b", True, b"\x00\xff", [1, "x", None]]])
write("longs.avro", "long", [1, 2])
write("tombstones.avro", ["null", record("r", id="int")], [{"id": 1}, None, {"id": 2}])

envelope = record("Envelope", before=["null", record("Value", id="int", email=["null", "string"])], after=["null", "Value"],
                  source=record("Source", lsn=["null", "long"]), op="string", ts_ms=["null", "long"])
write("debezium.avro", {**envelope, "namespace": "shop.public.customers"}, [
    {"before": None, "after": {"id": 1, "email": "a@example.com"}, "source": {"lsn": 10}, "op": "c", "ts_ms": 1000},
    {"before": None, "after": {"id": 2, "email": None}, "source": {"lsn": 11}, "op": "c", "ts_ms": 2000},
    {"before": None, "after": {"id": 1, "email": "b@example.com"}, "source": {"lsn": 12}, "op": "u", "ts_ms": 3000},
    {"before": {"id": 3, "email": None}, "after": None, "source": {"lsn": 100}, "op": "d", "ts_ms": 5000},
    {"before": None, "after": {"id": 3, "email": "c@example.com"}, "source": {"lsn": 13}, "op": "c", "ts_ms": 4000},
], codec="deflate")
write("truncation.avro", envelope, [{"before": None, "after": None, "source": {"lsn": 10}, "op": "t", "ts_ms": 1000}])

spark = SparkSession.builder.master("local[1]").config("spark.jars", sys.argv[1]).config("spark.ui.enabled", "false") \
    .config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1") \
    .config("spark.sql.session.timeZone", "UTC").config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS").getOrCreate()


def save(table, name, **options):
    with tempfile.TemporaryDirectory() as folder:
        table.coalesce(1).write.options(**options).format(name.split(".")[-1]).save(folder + "/out")
        shutil.copy(glob.glob(folder + "/out/part-*")[0], name)


table = spark.sql("""
    select id, if(id = 1, null, id % 2 = 0) flag, int(id - 2147483648) small, float(id / 10) single, double(id) / 3 twice,
      decimal(id) * -1.28 price, date'1969-12-31' + int(id) day, timestamp_micros(id * 1000001 - 1) at,
      timestamp_ntz'2026-01-31 08:30:00.25' wall, if(id = 1, null, repeat('é<"\\n', id)) text, unhex(repeat('00FF', id)) raw,
      if(id = 1, null, array(named_struct('z', double('NaN'), 'a', array('<', null), 'p', 1.50, 'b', X'00'), null)) points,
      map('', map(), 'k', map('day', date'2026-01-31')) maps, named_struct('at', timestamp_micros(id), 'f', float(0.1), 'ok', true) inner
    from range(3)""")
save(table, "spark.parquet")
for codec in ["uncompressed", "deflate", "snappy", "bzip2", "xz", "zstandard"]:
    save(table, f"spark-{codec}.avro", compression=codec)

spark.conf.set("spark.sql.avro.datetimeRebaseModeInWrite", "LEGACY")
spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
save(spark.sql("select date'1001-01-01' day, timestamp'1001-01-01 01:02:03.123456Z' at, array(date'0001-01-01') days, "
               "timestamp_ntz'1001-01-01 00:00:00' wall"), "spark-legacy.avro")
