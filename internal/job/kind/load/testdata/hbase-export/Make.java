import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.io.ImmutableBytesWritable;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.*;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Writes the files beside it with the classes that Export uses:
 *
 * <pre>
 * java -cp hadoop-common-3.4.1.jar:$(cat testbed/target/classpath) Make.java
 * java -cp hbase-0.94.27.jar:commons-lang-2.6.jar:$(cat testbed/target/classpath) Make.java 0.94
 * </pre>
 */
public class Make {
  static Configuration conf = new Configuration();

  public static void main(String[] args) throws Exception {
    if (args.length > 0) {
      System.setProperty("java.version", "1.7.0"); // or HBase 0.94 refuses to run
      write("0.94.seq", CompressionType.NONE, null, false);
      return;
    }
    conf.setStrings("io.serializations", conf.get("io.serializations"),
        "org.apache.hadoop.hbase.mapreduce.ResultSerialization");
    write("none.seq", CompressionType.NONE, null, false);
    write("tags", CompressionType.NONE, null, true);
    for (String codec : List.of("io.compress.DefaultCodec", "io.compress.GzipCodec", "io.compress.BZip2Codec",
        "io.compress.SnappyCodec", "io.compress.Lz4Codec", "hbase.io.compress.zstd.ZstdCodec",
        "hbase.io.compress.aircompressor.LzoCodec")) {
      String name = codec.replaceAll(".*\\.|Codec", "").toLowerCase();
      write(name + "-record.seq", CompressionType.RECORD, codec, false);
      write(name + "-block.seq", CompressionType.BLOCK, codec, false);
    }
    open("empty", CompressionType.BLOCK, "io.compress.DefaultCodec", ImmutableBytesWritable.class, Result.class).close();
    open("text", CompressionType.NONE, null, LongWritable.class, Text.class).close();
  }

  static Writer open(String name, CompressionType type, String codec, Class<?> key, Class<?> value) throws Exception {
    Metadata metadata = new Metadata();
    metadata.set(new Text("made by"), new Text("Make.java"));
    return SequenceFile.createWriter(conf,
        Writer.stream(new FSDataOutputStream(new java.io.FileOutputStream(name), null)),
        Writer.keyClass(key), Writer.valueClass(value), Writer.metadata(metadata), Writer.compression(type,
            codec == null ? null : (CompressionCodec) ReflectionUtils.newInstance(Class.forName("org.apache.hadoop." + codec), conf)));
  }

  static void write(String name, CompressionType type, String codec, boolean tags) throws Exception {
    try (Writer out = open(name, type, codec, ImmutableBytesWritable.class, Result.class)) {
      for (int i = 0; i < 6; i++) {
        byte[] row = ("r" + i).getBytes(), d = "d".getBytes(), q = "q".getBytes();
        KeyValue[] cells = {
          new KeyValue(row, d, q, 30, KeyValue.Type.Put, "v".repeat(50 * i).getBytes()),
          new KeyValue(row, d, q, 20, KeyValue.Type.Put, "old".getBytes()),
          new KeyValue(row, "e".getBytes(), new byte[0], 0, KeyValue.Type.DeleteFamily, new byte[0]),
        };
        if (tags) { // a TTL of 256 ms
          cells[1] = KeyValue.class.getConstructor(byte[].class, byte[].class, byte[].class, long.class, KeyValue.Type.class, byte[].class, byte[].class)
              .newInstance(row, d, q, 20L, KeyValue.Type.Put, "old".getBytes(), new byte[] {0, 9, 8, 0, 0, 0, 0, 0, 0, 1, 0});
        }
        Object result = name.startsWith("0.94") ? Result.class.getConstructor(KeyValue[].class).newInstance((Object) cells)
            : Result.class.getMethod("create", List.class).invoke(null, List.of(cells));
        out.append((Object) new ImmutableBytesWritable(row), result);
        if (i % 2 == 1) {
          out.sync();
        }
      }
    }
  }
}
