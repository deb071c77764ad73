import java.text.SimpleDateFormat;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.*;
import java.util.*;

/** Prints a layout, a zone, a text and the instant that Java reads. Run: java Layouts.java > layouts.tsv (OpenJDK 17). */
public class Layouts {
  static final String[] INSTANTS = {"2023-07-04T13:14:15.123456789Z", "2024-01-09T00:05:06.007Z", "2001-12-31T23:00:00Z"};

  public static void main(String[] args) throws Exception {
    for (String layout : new String[] {
      "yyyyMMddHHmmssSSS", "yyyyMMddHHmmssSSSSSS", "yyyyMMdd'T'HHmmssXX", "yyMMddHHmm", "uuuu-MM-dd HH:mm:ss.S", "yyyy-MM-dd HH:mm:ss,SS",
      "yyyy-MM-dd HH:mm:ss:SSS", "yyyy-MM-dd-HH.mm.ss.SSSSSSS", "y/M/d H:m:s", "yyyy-MM-dd HH:mm:ss.n", "yyyyDDD", "yyyy-D kk:mm", "yyyy-MM-dd Hmm",
      "M/d/yy h:mm a", "d LLL yyyy KK:mm a", "EEEE, MMMM d, yyyy", "E, dd MMM yyyy HH:mm:ss Z", "ddMMMyyyy:HH:mm:ss", "yyyy年M月d日 H时",
      "yyyy-MM-dd 'at 1 PM Jan 2006' HH 'o''clock'", "dd MMM ''yy", "yyyy_d_MM", "yyyy-MM-dd['T'HH:mm[:ss]][XXX]", "yyyy-MM-dd HH:mmX", "yyyy-MM-dd HH:mmxxx",
      "yyyy-MM-dd HH:mm O", "yyyy-MM-dd HH:mm ZZZZ", "yyyy-MM-dd HH:mm ZZZZZ", "yyyy-MM-dd HH:mm VV", "yyyy-MM-dd'T'HH:mm:ssXXX'['VV']'", "yyyy-MM"
    }) {
      for (String zone : new String[] {"UTC", "Asia/Kolkata"}) {
        for (String instant : INSTANTS) modern(layout, zone, instant);
      }
    }
    for (String text : new String[] {"2023-07-04", "2023-07-04T13:14", "2023-07-04T24:00:00", "2023-07-04T13:14-03:30"}) {
      print("yyyy-MM-dd['T'HH:mm[:ss]][XXX]", "UTC", text, read("yyyy-MM-dd['T'HH:mm[:ss]][XXX]", "UTC", text));
    }
    TreeSet<String> ids = new TreeSet<>(ZoneId.SHORT_IDS.keySet());
    ids.removeAll(List.of("ART", "AST", "BST", "NST"));
    ids.addAll(List.of("Z", "UT", "GMT", "+8", "-03", "+0530", "+05:45", "GMT+8", "GMT-03:30", "UTC+08:00", "UT-2", "Etc/GMT+8", "CET", "PST8PDT"));
    for (String zone : ids) {
      for (String text : new String[] {"2023-01-15", "2023-07-15"}) print("yyyy-MM-dd", zone, text, read("yyyy-MM-dd", zone, text));
    }
    String toString = "EEE MMM dd HH:mm:ss zzz yyyy";
    for (String zone : ("UTC GMT GMT+08:00 America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage Pacific/Honolulu "
        + "America/Halifax America/St_Johns America/Sao_Paulo America/Argentina/Buenos_Aires America/Bogota America/Lima Europe/Lisbon Europe/London "
        + "Europe/Paris MET Europe/Athens Europe/Moscow Africa/Lagos Africa/Maputo Africa/Johannesburg Africa/Nairobi Asia/Karachi Asia/Kathmandu "
        + "Asia/Bangkok Asia/Jakarta Asia/Jayapura Asia/Singapore Asia/Kuala_Lumpur Asia/Hong_Kong Asia/Tokyo Asia/Seoul Australia/Perth "
        + "Australia/Adelaide Australia/Sydney Pacific/Auckland").split(" ")) {
      for (String instant : new String[] {"2017-01-15T12:00:00Z", "2017-07-15T12:00:00Z"}) { // what Java wrote must give its instant back
        print(toString, "", format(toString, zone).format(Date.from(Instant.parse(instant))), Instant.parse(instant));
      }
    }
    for (String instant : INSTANTS) {
      for (String zone : new String[] {"Asia/Shanghai", "Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"}) old(toString, zone, instant);
      for (String zone : new String[] {"UTC", "America/Los_Angeles", "Europe/Berlin", "Asia/Shanghai"}) old("yyyy-MM-dd HH:mm zzzz", zone, instant);
      for (String layout : new String[] {"[dd/MMM/yyyy:HH:mm:ss Z]", "HH:mm:ss", "MMM d", "yyyy-MM-dd hh:mm aa"}) old(layout, "UTC", instant);
    }
    for (String[] c : new String[][] {
      {"yyyy-MM-dd HH:mm z", "2023-07-15 12:00 PST"}, {"yyyy-MM-dd HH:mm z", "2023-11-05 01:30 EDT"}, {"yyyy-MM-dd HH:mm Z", "2023-11-05 01:30 EST"},
      {"dd.MM.yyyy", "4.7.2023"}, {"dd MMM yy", "04 JULY 99"}, {"yyyy-MM-dd HH:mm:ss.S", "2023-07-04 13:14:15.123"}
    }) print(c[0], "UTC", c[1], format(c[0], "UTC").parse(c[1]).toInstant());
  }

  static void modern(String layout, String zone, String instant) {
    String text = DateTimeFormatter.ofPattern(layout, Locale.US).format(Instant.parse(instant).atZone(ZoneId.of(zone)));
    print(layout, zone, text, read(layout, zone, text));
  }

  static Instant read(String layout, String zone, String text) {
    TemporalAccessor t = DateTimeFormatter.ofPattern(layout, Locale.US).parse(text);
    LocalDate date = t.isSupported(ChronoField.EPOCH_DAY) ? LocalDate.from(t) : YearMonth.from(t).atDay(1);
    LocalTime time = Objects.requireNonNullElse(t.query(TemporalQueries.localTime()), LocalTime.MIDNIGHT);
    return date.atTime(time).atZone(Objects.requireNonNullElse(t.query(TemporalQueries.zone()), ZoneId.of(zone, ZoneId.SHORT_IDS))).toInstant();
  }

  static void old(String layout, String zone, String instant) throws Exception {
    String text = format(layout, zone).format(Date.from(Instant.parse(instant)));
    print(layout, zone, text, format(layout, zone).parse(text).toInstant());
  }

  static SimpleDateFormat format(String layout, String zone) {
    SimpleDateFormat format = new SimpleDateFormat(layout, Locale.US);
    format.setTimeZone(TimeZone.getTimeZone(zone));
    return format;
  }

  static void print(String layout, String zone, String text, Instant instant) {
    System.out.println(String.join("\t", layout, zone, text, instant.toString()));
  }
}
