# Writes the spark-*.parquet files beside it, with pyspark 3.5.
import glob, shutil, tempfile
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1").getOrCreate()


def write(name, query, **options):
    with tempfile.TemporaryDirectory() as folder:
        spark.sql(query).coalesce(1).write.mode("overwrite").options(**options).parquet(folder)
        shutil.copy(glob.glob(folder + "/*.parquet")[0], f"spark-{name}.parquet")


write("lz4", "select id, repeat('pear', 100000) v from range(2)", compression="lz4")
write("v2", "select if(id = 1, null, cast(id * 1.25 - 2 as decimal(30, 2))) v, array(cast(id as decimal(30, 0)), null) a from range(3)",
      **{"parquet.writer.version": "v2", "parquet.enable.dictionary": "false"})

# The want_ columns have the same values in types that no calendar touches.
moments = ["0001-01-01 00:00:00", "1000-03-01 12:00:00.123", "1582-10-04 23:59:59", "1582-10-15 00:00:00", "1800-06-01 08:00:00", "1899-12-31 12:00:00", "2026-07-01 00:00:00"]
old = f"""select d, t, array(named_struct('d', d)) nested, cast(d as string) want_d, unix_micros(t) want_t, cast(t as timestamp_ntz) ntz, s want_ntz
          from (select date(s) d, timestamp(s) t, s from values {",".join(f"('{m}')" for m in moments)} as rows(s))"""
for name, zone, kind, dates, int96 in [
    ("legacy-int96", "America/Los_Angeles", "INT96", "LEGACY", "LEGACY"),
    ("legacy-micros", "Asia/Kolkata", "TIMESTAMP_MICROS", "LEGACY", "CORRECTED"),
    ("legacy-millis", "GMT+08:00", "TIMESTAMP_MILLIS", "LEGACY", "CORRECTED"),
    ("legacy-dates-only", "Europe/Berlin", "INT96", "LEGACY", "CORRECTED"),
    ("corrected", "Europe/Berlin", "INT96", "CORRECTED", "CORRECTED"),
]:
    spark.conf.set("spark.sql.session.timeZone", zone)
    spark.conf.set("spark.sql.parquet.outputTimestampType", kind)
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", dates)
    spark.conf.set("spark.sql.parquet.int96RebaseModeInWrite", int96)
    write(name, old)
