import java.math.BigDecimal;
import java.sql.Timestamp;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.ql.io.orc.*;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;

/**
 * Writes a file with the ORC writer that was part of Hive. With hive-exec 0.11.0 or 1.2.1 from Maven Central:
 *
 * <pre>java -Duser.timezone=Asia/Shanghai -cp hive-exec-0.11.0.jar:"$(cat ../../../testbed/target/classpath)" OldHive.java hive-0.11.0.orc</pre>
 *
 * Hive 1.2.1 starts only if a common-version-info.properties with "version=2.7.0" comes first on the class path.
 */
public class OldHive {
  static class Row {
    long _col0;
    String _col1;
    HiveDecimal _col2;
    Timestamp _col3;
    List<Boolean> _col4;
    Map<String, Double> _col5;
  }

  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    Writer writer = OrcFile.createWriter(FileSystem.getLocal(conf).getRawFileSystem(), new Path(args[0]), conf,
        ObjectInspectorFactory.getReflectionObjectInspector(Row.class, ObjectInspectorFactory.ObjectInspectorOptions.JAVA),
        64 << 20, CompressionKind.ZLIB, 4096, 1000);
    for (int n = 0; n < 3000; n++) {
      Row row = new Row();
      row._col0 = n;
      if (n % 3 == 1) {
        row._col1 = "name" + n % 7;
        row._col2 = decimal(new BigDecimal("-12.5"));
        row._col3 = Timestamp.valueOf("1960-01-01 10:00:00.25");
        row._col4 = List.of(true, n % 2 == 0);
        row._col5 = Map.of("k", 0.5);
      }
      writer.addRow(row);
    }
    writer.close();
  }

  /** Only Hive 0.11 has this constructor in public. */
  static HiveDecimal decimal(BigDecimal value) throws Exception {
    var constructor = HiveDecimal.class.getDeclaredConstructor(BigDecimal.class);
    constructor.setAccessible(true);
    return constructor.newInstance(value);
  }
}
