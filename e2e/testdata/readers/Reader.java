import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HexFormat;
import java.util.Locale;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;

/** Answers the questions of TestTheManualsReaders with the manual's class. */
public final class Reader {
  static final HexFormat HEX = HexFormat.of();

  public static void main(String[] args) throws Exception {
    try (Connection connection = ConnectionFactory.createConnection(HBaseConfiguration.create());
        Table table = connection.getTable(TableName.valueOf(args[0]))) {
      Locale.setDefault(Locale.forLanguageTag("ar-EG")); // whose digits are not ASCII
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = input.readLine()) != null; ) {
        String[] words = line.split(",", -1);
        int buckets = Integer.parseInt(words[1]);
        byte[] key = HEX.parseHex(words[2]);
        switch (words[0]) {
          case "row" -> System.out.println(HEX.formatHex(Salted.row(key, buckets)));
          case "get" -> print(key, Salted.get(table, buckets, key));
          default -> Salted.scan(table, buckets, key, HEX.parseHex(words[3]), Reader::print);
        }
      }
    }
  }

  static void print(byte[] key, Result found) {
    System.out.println(HEX.formatHex(key) + " " + (found.isEmpty() ? "none" : Bytes.toLong(found.value())));
  }
}
