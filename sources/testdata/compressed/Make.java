// Writes the samples that Hadoop's own codecs make. See make.sh.
import java.io.*;
import java.nio.file.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.util.ReflectionUtils;

public class Make {
  public static void main(String[] args) throws Exception {
    byte[] text = Files.readAllBytes(Path.of(args[0]));
    Configuration conf = new Configuration();
    // Small buffers give a small file several groups, and a group several chunks.
    conf.setInt("io.compression.codec.snappy.buffersize", 1024);
    conf.setInt("io.compression.codec.lz4.buffersize", 1024);
    String hadoop = "org.apache.hadoop.io.compress.";
    String[][] codecs = {
      {"deflate", hadoop + "DefaultCodec"}, {"snappy", hadoop + "SnappyCodec"}, {"lz4", hadoop + "Lz4Codec"},
      {"bz2", hadoop + "BZip2Codec"}, {"gz", hadoop + "GzipCodec"},
      {"lzo_deflate", "io.airlift.compress.lzo.LzoCodec"}, {"lzo", "io.airlift.compress.lzo.LzopCodec"},
    };
    for (String[] names : codecs) {
      CompressionCodec codec = (CompressionCodec) ReflectionUtils.newInstance(Class.forName(names[1]), conf);
      try (OutputStream out = codec.createOutputStream(new FileOutputStream("hadoop." + names[0]))) {
        out.write(text, 0, 100);
        out.write(text, 100, text.length - 100);
      }
      codec.createOutputStream(new FileOutputStream("empty." + names[0])).close();
    }
  }
}
