package hbulk.testbed;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptor;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.RegionLocator;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.master.HMaster;
import org.apache.hadoop.hbase.regionserver.HRegion;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.regionserver.HStore;
import org.apache.hadoop.hbase.util.Bytes;

/** Changes tables, regions and servers. A region is named by its position in key order. */
final class Tables {
  private final Cluster cluster;
  private final Admin admin;

  Tables(Cluster cluster) throws IOException {
    this.cluster = cluster;
    admin = cluster.connection.getAdmin();
  }

  void create(TableName name, List<String> settings, List<String> splits) throws IOException {
    if (!List.of(admin.listNamespaces()).contains(name.getNamespaceAsString())) {
      admin.createNamespace(NamespaceDescriptor.create(name.getNamespaceAsString()).build());
    }
    TableDescriptor table = Schemas.with(TableDescriptorBuilder.newBuilder(name).build(), settings);
    if (splits.isEmpty()) {
      admin.createTable(table);
    } else {
      admin.createTable(table,
          splits.stream().map(Bytes::toBytesBinary).toArray(byte[][]::new));
    }
  }

  void describe(TableName name, PrintWriter out) throws IOException {
    TableDescriptor table = admin.getDescriptor(name);
    table.getValues().forEach((key, value) -> out.println("," + key + "=" + value));
    for (ColumnFamilyDescriptor family : table.getColumnFamilies()) {
      String prefix = family.getNameAsString() + ",";
      family.getValues().forEach((key, value) -> out.println(prefix + key + "=" + value));
      family.getConfiguration().forEach((key, value) -> out.println(prefix + key + "=" + value));
    }
  }

  void drop(TableName name) throws IOException {
    if (admin.tableExists(name)) {
      if (admin.isTableEnabled(name)) {
        admin.disableTable(name);
      }
      admin.deleteTable(name);
    }
  }

  void restore(TableName name, String snapshot) throws IOException {
    admin.disableTable(name);
    admin.restoreSnapshot(snapshot, false);
    admin.enableTable(name);
  }

  /** Deletes a region's files, as a lost disk would, and opens it empty. */
  void loseRegion(TableName name, int position) throws IOException {
    flush(name);
    String lost = locate(name).get(position).getRegion().getEncodedName();
    var files = openRegions(name).stream()
        .filter(region -> region.getRegionInfo().getEncodedName().equals(lost))
        .flatMap(region -> region.getStores().stream())
        .flatMap(store -> store.getStorefiles().stream()).map(file -> file.getPath()).toList();
    admin.disableTable(name);
    for (var file : files) {
      cluster.fs.delete(file, false);
    }
    admin.enableTable(name);
  }

  void printRegions(TableName name, PrintWriter out) throws IOException {
    for (HRegionLocation location : locate(name)) {
      out.println(Bytes.toStringBinary(location.getRegion().getStartKey()));
    }
  }

  void printStoreFiles(TableName name, PrintWriter out) {
    for (HRegion region : openRegions(name)) {
      for (HStore store : region.getStores()) {
        store.getStorefiles().forEach(file -> out.println(file.getPath()));
      }
    }
  }

  /** Counts the writes that the open regions have turned away with a full memstore. */
  long blockedWrites(TableName name) {
    return openRegions(name).stream().mapToLong(HRegion::getBlockedRequestsCount).sum();
  }

  void flush(TableName name) throws IOException {
    for (HRegion region : openRegions(name)) {
      region.flush(true);
    }
  }

  /** Major-compacts every region, and archives the files that this replaces. */
  void compact(TableName name) throws IOException {
    openRegions(name).parallelStream().forEach(region -> {
      try {
        compact(region);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    });
  }

  private static void compact(HRegion region) throws IOException {
    region.flush(true);
    for (HStore store : region.getStores()) {
      List<Object> before = new ArrayList<>(store.getStorefiles());
      Await.until("a major compaction", () -> {
        store.triggerMajorCompaction();
        region.compactStores();
        return store.getStorefiles().stream().noneMatch(before::contains);
      });
      store.closeAndArchiveCompactedFiles();
    }
  }

  /** Splits at a key, or the first region at the middle key that its files give. */
  void split(TableName name, String key) throws Exception {
    byte[] point = key == null ? null : Bytes.toBytesBinary(key);
    RegionInfo parent = locate(name).stream().map(HRegionLocation::getRegion)
        .filter(r -> point == null || r.containsRow(point)).findFirst().orElseThrow();
    if (point != null && Bytes.equals(point, parent.getStartKey())) {
      return;
    }
    dropReferences(parent);
    if (point == null) {
      admin.splitRegionAsync(parent.getRegionName()).get();
    } else {
      admin.splitRegionAsync(parent.getRegionName(), point).get();
    }
  }

  void merge(TableName name, int position) throws Exception {
    List<HRegionLocation> regions = locate(name);
    if (regions.size() < 2) {
      return;
    }
    RegionInfo left = regions.get(position % (regions.size() - 1)).getRegion();
    RegionInfo right = regions.get(position % (regions.size() - 1) + 1).getRegion();
    dropReferences(left);
    dropReferences(right);
    admin.mergeRegionsAsync(
        new byte[][] {left.getEncodedNameAsBytes(), right.getEncodedNameAsBytes()}, false).get();
  }

  /** A region that still points into its parent's files can neither split nor merge. */
  private void dropReferences(RegionInfo info) throws IOException {
    for (HRegion region : openRegions(info.getTable())) {
      if (region.getRegionInfo().getEncodedName().equals(info.getEncodedName())) {
        Await.until("references to go", () -> {
          if (region.hasReferences()) {
            compact(region);
          }
          return !region.hasReferences();
        });
      }
    }
    admin.runCatalogJanitor();
  }

  void move(TableName name, int position) throws IOException {
    List<HRegionLocation> regions = locate(name);
    HRegionLocation region = regions.get(position % regions.size());
    ServerName other = servers().stream().map(HRegionServer::getServerName)
        .filter(s -> !s.equals(region.getServerName())).findFirst().orElseThrow();
    admin.move(region.getRegion().getEncodedNameAsBytes(), other);
  }

  /** Aborts the server of a region, starts another, and waits for the regions to return. */
  void crashServer(TableName name, int position) throws Exception {
    List<HRegionLocation> regions = locate(name);
    ServerName victim = regions.get(position % regions.size()).getServerName();
    cluster.hbase.getLiveRegionServers().stream()
        .filter(t -> t.getRegionServer().getServerName().equals(victim))
        .forEach(t -> {
          t.getRegionServer().abort("the test asked for a crash");
          cluster.hbase.waitOnRegionServer(t);
        });
    var replacement = cluster.hbase.addRegionServer();
    replacement.start();
    replacement.waitForServerOnline();
    Await.until("regions to reopen", () -> {
      HMaster master = cluster.hbase.getActiveMaster();
      return master.getServerManager().getDeadServers().isDeadServer(victim)
          && !master.getServerManager().areDeadServersInProgress();
    });
  }

  void restartMaster() throws IOException {
    stopMaster();
    startMaster();
  }

  void stopMaster() throws IOException {
    var running = cluster.hbase.getLiveMasters().get(0);
    running.getMaster().stopMaster();
    cluster.hbase.waitOnMaster(running);
  }

  void startMaster() throws IOException {
    var next = cluster.hbase.addMaster();
    next.start();
    Await.until("the new master", () -> next.getMaster().isInitialized());
  }

  private List<HRegionLocation> locate(TableName name) throws IOException {
    try (RegionLocator locator = cluster.connection.getRegionLocator(name)) {
      return locator.getAllRegionLocations();
    }
  }

  private List<HRegionServer> servers() {
    return cluster.hbase.getLiveRegionServers().stream().map(t -> t.getRegionServer()).toList();
  }

  private List<HRegion> openRegions(TableName name) {
    return servers().stream().flatMap(server -> server.getRegions(name).stream()).toList();
  }
}
