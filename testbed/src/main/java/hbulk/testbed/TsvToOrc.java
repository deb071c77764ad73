package hbulk.testbed;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.exec.vector.BytesColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.orc.CompressionKind;
import org.apache.orc.OrcFile;
import org.apache.orc.TypeDescription;
import org.apache.orc.Writer;

/**
 * Writes the lines of standard input as an ORC file of text columns, with Snappy as Spark 3 does.
 * The arguments are the file's path and the columns' names.
 */
public final class TsvToOrc {
  public static void main(String[] args) throws IOException {
    TypeDescription schema = TypeDescription.createStruct();
    Arrays.stream(args).skip(1).forEach(n -> schema.addField(n, TypeDescription.createString()));
    Configuration conf = new Configuration();
    OrcFile.WriterOptions options =
        OrcFile.writerOptions(conf)
            .fileSystem(FileSystem.getLocal(conf).getRawFileSystem()) // leaves no .crc file
            .setSchema(schema)
            .compress(CompressionKind.SNAPPY)
            .overwrite(true);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (Writer writer = OrcFile.createWriter(new Path(args[0]), options)) {
      VectorizedRowBatch batch = schema.createRowBatch();
      for (String line; (line = in.readLine()) != null; ) {
        String[] values = line.split("\t", -1);
        for (int i = 0; i < values.length; i++) {
          byte[] value = values[i].getBytes(StandardCharsets.UTF_8);
          ((BytesColumnVector) batch.cols[i]).setRef(batch.size, value, 0, value.length);
        }
        if (++batch.size == batch.getMaxSize()) {
          writer.addRowBatch(batch);
          batch.reset();
        }
      }
      writer.addRowBatch(batch);
    }
  }
}
