import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.sql.Timestamp;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.TimeZone;
import java.util.function.UnaryOperator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.exec.vector.*;
import org.apache.orc.*;
import org.apache.orc.OrcFile.WriterOptions;

/**
 * Writes, into the current folder, the ORC files that neither Spark nor pyarrow can make. After "make testbed":
 *
 * <pre>java -cp "$(cat ../../../testbed/target/classpath)" Samples.java</pre>
 */
public class Samples {
  /** A value of a union. */
  record Member(int tag, Object value) {}

  public static void main(String[] args) throws IOException {
    // Files with these clock times must read the same, whatever the zone.
    Object[][] clocks = List.of("2026-07-01 12:00:00.123456789", "2026-01-01 00:00:00", "1969-06-30 23:59:58.5", "1960-01-01 00:00:00.000001",
        "1900-06-01 00:00:00", "1890-06-01 00:00:00", "1500-03-01 10:00:00", "2400-07-01 00:00:00").stream()
        .map(clock -> new Object[] {clock}).toArray(Object[][]::new);
    for (String zone : List.of("America/Los_Angeles", "Asia/Shanghai", "Australia/Sydney", "Europe/Dublin", "GMT+05:30", "PST")) {
      TimeZone.setDefault(TimeZone.getTimeZone(zone));
      write("zone-" + zone.replaceAll(".*/|[+:]", ""), "struct<at:timestamp>", o -> o, clocks);
    }
    TimeZone.setDefault(TimeZone.getTimeZone("Asia/Tokyo"));
    write("instant", "struct<at:timestamp with local time zone>", o -> o, new Object[] {"2026-07-01 09:00:00.5"});
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    for (boolean proleptic : List.of(false, true)) {
      write(proleptic ? "proleptic" : "hybrid", "struct<day:date,at:timestamp>", o -> o.setProlepticGregorian(proleptic),
          new Object[] {"1000-01-01", "1000-01-01 10:00:00"}, new Object[] {"1582-10-15", "1582-10-04 23:59:59"});
    }
    write("hive", "struct<_col0:int,_col1:char(5),_col2:varchar(5)>", o -> o, new Object[] {1, "ab", "cd "}, new Object[] {2, "", "abcdefg"});
    write("union", "struct<u:uniontype<int,string,array<int>>,l:array<uniontype<int,string>>>", o -> o,
        new Object[] {new Member(0, 7), List.of(new Member(1, "x"), new Member(0, 1))},
        new Object[] {new Member(1, "seven"), List.of(new Member(0, null))},
        new Object[] {new Member(2, List.of(1, 2)), null},
        new Object[] {new Member(1, null), List.of()},
        new Object[] {null, List.of()});
    write("bare", "int", o -> o, new Object[] {5}, new Object[] {null});
    write("no-rows", "struct<id:int>", o -> o);
    write("no-columns", "struct<>", o -> o);
    write("like-text", "struct<id:string>", o -> o.compress(CompressionKind.NONE).rowIndexStride(0), new Object[] {"ID,name\n".repeat(600)});
    // One stripe each, of some 20 MB once it is decompressed.
    UnaryOperator<WriterOptions> oneStripe = o -> o.compress(CompressionKind.ZSTD).stripeSize(1 << 30);
    Object[][] longRows = new Object[1000][];
    Arrays.setAll(longRows, n -> new Object[] {n, n % 500 + "x".repeat(20_000)});
    write("large-stripe", "struct<id:int,v:binary>", oneStripe, longRows);
    write("large-dictionary", "struct<id:int,v:string>", oneStripe, longRows);
    write("large-value", "struct<id:int,v:binary>", oneStripe, new Object[] {1, "x".repeat(20_000_000)});
    write("large-list", "struct<id:int,v:array<int>>", oneStripe, new Object[] {1, Collections.nCopies(1_000_000, 12345)});
    write("acid", "struct<operation:int,originalTransaction:bigint,bucket:int,rowId:bigint,currentTransaction:bigint,row:struct<id:int>>", o -> o,
        new Object[] {2, 1, 536870912, 0, 2, null});
    InMemoryKeystore keys = new InMemoryKeystore().addKey("pii", EncryptionAlgorithm.AES_CTR_128, new byte[16]);
    write("encrypted", "struct<id:int,card:string>", o -> o.setKeyProvider(keys).encrypt("pii:card"), new Object[] {1, "4111"});
    write("version-2", "struct<id:int>", o -> o.version(OrcFile.Version.UNSTABLE_PRE_2_0), new Object[] {1});
  }

  static void write(String name, String type, UnaryOperator<WriterOptions> change, Object[]... rows) throws IOException {
    Configuration conf = new Configuration();
    conf.setDouble("orc.dictionary.key.threshold", name.equals("like-text") ? 0 : 0.8);
    TypeDescription schema = TypeDescription.fromString(type);
    WriterOptions options = OrcFile.writerOptions(conf).fileSystem(FileSystem.getLocal(conf).getRawFileSystem()).setSchema(schema).overwrite(true);
    try (Writer writer = OrcFile.createWriter(new Path(name + ".orc"), change.apply(options))) {
      VectorizedRowBatch batch = schema.createRowBatch();
      for (Object[] row : rows) {
        for (int i = 0; i < row.length; i++) {
          set(batch.cols[i], batch.size, row[i]);
        }
        batch.size++;
      }
      writer.addRowBatch(batch);
    }
  }

  static void set(ColumnVector column, int row, Object value) {
    if (value == null) {
      column.noNulls = false;
      column.isNull[row] = true;
    } else if (column instanceof DateColumnVector c) {
      c.changeCalendar(true, false);
      c.vector[row] = LocalDate.parse((String) value).toEpochDay();
    } else if (column instanceof LongColumnVector c) {
      c.vector[row] = (Integer) value;
    } else if (column instanceof TimestampColumnVector c) {
      c.setIsUTC(TimeZone.getDefault().getID().equals("UTC"));
      c.set(row, Timestamp.valueOf((String) value));
    } else if (column instanceof BytesColumnVector c) {
      byte[] text = ((String) value).getBytes(StandardCharsets.UTF_8);
      c.setRef(row, text, 0, text.length);
    } else if (column instanceof UnionColumnVector c && value instanceof Member member) {
      c.tags[row] = member.tag();
      set(c.fields[member.tag()], row, member.value());
    } else if (column instanceof ListColumnVector c && value instanceof List<?> elements) {
      c.offsets[row] = c.childCount;
      c.lengths[row] = elements.size();
      c.child.ensureSize(c.childCount + elements.size(), true);
      elements.forEach(element -> set(c.child, c.childCount++, element));
    }
  }
}
