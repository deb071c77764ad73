package hbulk.testbed;

import java.io.PrintWriter;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.SnapshotDescription;
import org.apache.hadoop.hbase.client.SnapshotType;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** The commands that tests can send. Each returns only when its effect is complete. */
final class Commands {
  private final Cluster cluster;
  private final Admin admin;
  private final Tables tables;
  private final Cells cells;

  Commands(Cluster cluster) throws Exception {
    this.cluster = cluster;
    admin = cluster.connection.getAdmin();
    tables = new Tables(cluster);
    cells = new Cells(cluster.connection);
  }

  void run(List<String> words, List<String> input, PrintWriter out) throws Exception {
    List<String> args = words.subList(1, words.size());
    switch (words.get(0)) {
      case "decode" -> Cells.decode(input, out);
      case "snapshots" -> admin.listSnapshots().forEach(s -> out.println(s.getName()));
      case "delete-snapshot" -> admin.deleteSnapshot(args.get(0));
      case "servers" -> {
        out.println(cluster.hbase.getActiveMaster().getServerName().getAddress());
        admin.getRegionServers().forEach(server -> out.println(server.getAddress()));
      }
      case "grant" -> Security.grant(cluster, args.get(0), args.get(1), args.get(2));
      case "restart-master" -> tables.restartMaster();
      case "stop-master" -> tables.stopMaster();
      case "start-master" -> tables.startMaster();
      case "erasure-code" -> cluster.erasureCode(args.get(0));
      case "lake" -> cluster.lake.run(args, out);
      case "upload" -> cluster.fs.copyFromLocalFile(new Path(args.get(0)), new Path(args.get(1)));
      case "has-file" -> out.println(cluster.fs.exists(new Path(args.get(0))));
      case "short-names" -> SiteFiles.printShortNames(args.get(0), input, out);
      case "site-values" -> SiteFiles.printValues(args.get(0), input, out);
      case "datanode-port" -> out.println(cluster.hdfs.dataNodes[0].getXferPort());
      case "hdfs" -> HdfsCommands.run(cluster, args, out);
      case "fail-over" -> cluster.hdfs.failOver();
      case "kill-container" -> cluster.yarn.killContainer();
      case "applications" -> cluster.yarn.printApplications(out);
      case "tool" -> runTool(args.get(0), args.subList(1, args.size()));
      default -> runOnTable(words.get(0), TableName.valueOf(args.get(0)),
          args.subList(1, args.size()), input, out);
    }
    out.flush();
  }

  private void runOnTable(String command, TableName table, List<String> args, List<String> input,
      PrintWriter out) throws Exception {
    switch (command) {
      case "create" -> tables.create(table, args, input);
      case "alter" -> Schemas.alter(admin, table, args);
      case "alter-lazily" -> Schemas.alterLazily(admin, table, args);
      case "truncate" -> Schemas.truncate(admin, table);
      case "describe" -> tables.describe(table, out);
      case "throttle" -> Quotas.throttle(cluster, table, args.get(0), Long.parseLong(args.get(1)));
      case "exists" -> out.println(admin.tableExists(table));
      case "disable" -> admin.disableTable(table);
      case "enable" -> admin.enableTable(table);
      case "drop" -> tables.drop(table);
      case "regions" -> tables.printRegions(table, out);
      case "files" -> tables.printStoreFiles(table, out);
      case "blocked" -> out.println(tables.blockedWrites(table));
      case "flush" -> tables.flush(table);
      case "compact" -> tables.compact(table);
      case "split" -> tables.split(table, input.isEmpty() ? null : input.get(0));
      case "merge" -> tables.merge(table, Integer.parseInt(args.get(0)));
      case "move" -> tables.move(table, Integer.parseInt(args.get(0)));
      case "crash-server" -> tables.crashServer(table, Integer.parseInt(args.get(0)));
      case "snapshot" -> admin.snapshot(args.get(0), table);
      case "snapshot-v1" ->
          admin.snapshot(new SnapshotDescription(args.get(0), table, SnapshotType.FLUSH, null, -1, 0,
              null));
      case "restore" -> tables.restore(table, args.get(0));
      case "lose-region" -> tables.loseRegion(table, Integer.parseInt(args.get(0)));
      case "clone" -> admin.cloneSnapshot(args.get(0), table);
      case "mutate" -> cells.mutate(table, input);
      case "scan" -> cells.scan(table, args, out);
      case "get" -> cells.get(table, input, out);
      case "increment" -> cells.increment(table, input.get(0), out);
      case "calls" ->
          LoadWatcher.CALLS.getOrDefault(table.getNameAsString(), List.of()).forEach(out::println);
      case "protection" -> out.println(LoadWatcher.PROTECTION.get(table.getNameAsString()));
      case "fault" -> LoadWatcher.FAULTS.put(table.getNameAsString(), args.get(0));
      default -> throw new IllegalArgumentException("unknown command " + command);
    }
  }

  /** Runs one of HBase's own tools, such as ImportTsv, in Hadoop's local job runner. */
  private void runTool(String className, List<String> args) throws Exception {
    Configuration conf = new Configuration(cluster.conf);
    conf.setInt("mapreduce.client.completion.pollinterval", 50);
    conf.setInt("mapreduce.task.io.sort.mb", 16);
    conf.set("mapreduce.jobtracker.staging.root.dir", conf.get("hadoop.tmp.dir") + "/staging");
    Class<? extends Tool> type = Class.forName(className).asSubclass(Tool.class);
    Tool tool;
    try {
      tool = type.getConstructor(Configuration.class).newInstance(conf);
    } catch (NoSuchMethodException e) {
      tool = type.getConstructor().newInstance();
    }
    int status = ToolRunner.run(conf, tool, args.toArray(String[]::new));
    if (status != 0) {
      throw new IllegalStateException(className + " ended with status " + status);
    }
  }
}
