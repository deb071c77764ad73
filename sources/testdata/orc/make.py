"""Writes one table as Parquet and as ORC, by the C++ writer (pyarrow) and the Java writer (Spark).

    pip install pyarrow pyspark==3.5.6
    python make.py FOLDER [ROWS]
"""
import datetime, decimal, glob, os, random, shutil, sys, tempfile, time

os.environ["TZ"] = "America/Los_Angeles"  # Spark's ORC files count from their writer's zone
time.tzset()
import pyarrow as pa, pyarrow.orc, pyarrow.parquet
from pyspark.sql import SparkSession

folder, rows = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 3300
decimal.getcontext().prec = 40
rand = random.Random(1)


def integers():
    """Stretches that lead a writer to each form of run."""
    while True:
        yield from [-(2**63), 2**63 - 1, 0] + [7] * 5 + [-70000] * 300 + list(range(900, 0, -3))
        for sign in (1, -1):
            yield from (sign * n * n for n in range(1, 60))
            yield from [0] * 3
            yield from (sign * 5000 + rand.randrange(8) + (2**40 if n in (3, 290) else 0) for n in range(300))
            yield from [0] * 3
        for width in range(1, 64):
            yield from [rand.randrange(-(2 ** (width - 1)), 2 ** (width - 1)) for _ in range(9)] + [1] * 3


def column(kind, *values):
    """Cycles through values and a null. Long stretches of nulls keep the files small."""
    values += (None,)
    return pa.array([values[n % len(values)] if n % 1000 < 40 or n % 1000 > 985 or rows > 9999 else None for n in range(rows)], kind)


def moment(text):
    return datetime.datetime.fromisoformat(text + "+00:00")


D, day, number = decimal.Decimal, datetime.date, integers()
point = pa.struct([("z", pa.float64()), ("tags", pa.list_(pa.string())), ("at", pa.timestamp("us", "UTC"))])
table = pa.table({
    "id": pa.array(range(rows), pa.int32()),
    "runs": pa.array([next(number) for _ in range(rows)], pa.int64()),
    "flag": pa.array([None if n % 7 == 0 else n % 3 == 0 for n in range(rows)]),
    "tiny": column(pa.int8(), -128, 127, 5, 5, 5, 5),
    "small": column(pa.int16(), -32768, 32767, 0),
    "single": column(pa.float32(), 0.1, float("-inf"), -0.0),
    "double": column(pa.float64(), 1e-300, float("nan"), 2.5),
    "mode": column(pa.string(), "AIR", "", "Zürich", 'a "b"\n'),
    "name": pa.array([f"n{n}" * (400 if n == 1010 else 1) if n % 10 == 0 else None for n in range(rows)]),
    "blob": column(pa.binary(), b"\x00\xff", b"", b"ORC"),
    "price": column(pa.decimal128(10, 2), D("1.50"), D("-1.28"), D("0.00"), D("1000.00"), D("99999999.99")),
    "huge": column(pa.decimal128(38, 10), D("9" * 28 + "." + "9" * 10), D("-" + "9" * 28), D(2**63).scaleb(-10), D("-1E-10"), D("1E9")),
    "day": column(pa.date32(), day(2026, 1, 31), day(1969, 12, 31), day(1582, 10, 4), day(1582, 10, 15), day(1, 1, 1), day(9999, 12, 31)),
    "at": column(pa.timestamp("us", "UTC"), *map(moment, [
        "2026-07-01 12:00:00.123456", "2025-11-02 08:30:00", "2025-11-02 09:30:00", "2014-12-31 23:59:59.900", "1969-12-31 23:59:58.500",
        "1960-01-01 00:00:00.000001", "1890-06-01 00:00:00.250", "1850-06-01 00:00:00", "1000-03-01 10:00:00", "9999-12-31 00:00:00"])),
    "local": column(pa.timestamp("us"), datetime.datetime(2025, 3, 9, 2, 30), datetime.datetime(1901, 1, 1, 0, 0, 0, 500)),
    "points": column(pa.list_(point), [], [None, {"z": 1.5, "tags": ["<", None], "at": moment("2026-01-01 00:00:00")}, {"tags": []}]),
    "counts": column(pa.map_(pa.int32(), pa.decimal128(5, 1)), [(-2, None), (1, D("2.0"))], []),  # Spark sorts the keys
    "inner": column(pa.struct([("a", pa.struct([("b", pa.binary())])), ("d", pa.date32())]), {"a": {"b": b"\1"}, "d": day(1500, 1, 1)}, {}),
    "nothing": pa.nulls(rows, pa.string()),
})
pyarrow.parquet.write_table(table, f"{folder}/table.parquet", compression="zstd")

for codec, version in [("uncompressed", "0.12"), ("zlib", "0.11"), ("snappy", "0.12"), ("lz4", "0.12"), ("zstd", "0.12")]:
    pyarrow.orc.write_table(table, f"{folder}/table-cpp-{codec}-{version}.orc", compression=codec, file_version=version, row_index_stride=1000,
                            batch_size=1100, stripe_size=1 if codec == "lz4" else 64 << 20, dictionary_key_size_threshold=0.5,
                            compression_strategy="compression" if codec == "zstd" else "speed", bloom_filter_columns=[1] * (codec == "snappy"))

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).config("spark.driver.host", "127.0.0.1").getOrCreate()
frame = spark.read.option("datetimeRebaseMode", "CORRECTED").parquet(f"{folder}/table.parquet").coalesce(1)
for codec, version in [("none", "0.11"), ("zlib", "0.12"), ("snappy", "0.11"), ("lz4", "0.12"), ("zstd", "0.12"), ("lzo", "0.12")]:
    with tempfile.TemporaryDirectory() as out:
        frame.write.mode("overwrite").options(**{
            "orc.write.format": version, "orc.row.index.stride": 1000, "orc.compress.size": 1024, "orc.create.index": codec != "lz4",
            "orc.stripe.row.count": rows * 6 // 10, "orc.rows.between.memory.checks": 1,
            "orc.encoding.strategy": "COMPRESSION" if codec == "zstd" else "SPEED",
        }).orc(out, compression=codec)
        shutil.move(glob.glob(out + "/part-*")[0], f"{folder}/table-java-{codec}-{version}.orc")
