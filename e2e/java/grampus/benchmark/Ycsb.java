package grampus.benchmark;

import static grampus.support.Schemas.family;

import grampus.support.Cluster;
import grampus.support.Harness;
import grampus.support.Schemas;
import grampus.support.Workers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.LongStream;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.CompactionState;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;

/**
 * Runs workloads on one server, as `e2e/src/ycsb/driver.rs` orders them.
 *
 * <p>YCSB's own launcher takes a JVM for each workload, and measures its warm-up too. So this
 * class drives YCSB's workloads itself.
 */
public final class Ycsb {
  /** Keys are `user` and a hash, whose first four digits lie about evenly between these. */
  private static final int LOWEST_KEY = 1000;
  private static final int HIGHEST_KEY = 9223;
  private static final long FLUSH_INTERVAL_MILLIS = 2000;

  private final Cluster cluster;
  private final List<Connection> connections = new ArrayList<>();
  private Workers upkeep;
  private TableName table;
  private long rows;

  private Ycsb() throws IOException {
    cluster = Cluster.underTest();
    connections.add(cluster.connection());
  }

  public static void main(String[] arguments) {
    try {
      Ycsb ycsb = new Ycsb();
      String result = "ready";
      while (true) {
        result = ycsb.obey(Harness.request(result).split(" "));
      }
    } catch (Throwable failure) {
      failure.printStackTrace(System.out);
    }
    // The client leaves threads behind.
    Runtime.getRuntime().halt(1);
  }

  /** An order is a verb, and then any numbers. */
  private String obey(String[] order) throws Exception {
    long[] numbers = Arrays.stream(order).skip(1).mapToLong(Long::parseLong).toArray();
    switch (order[0]) {
      case "create" -> createTable(numbers[0]);
      case "connect" -> connect(numbers[0]);
      case "flush" -> {
        cluster.flush(table);
        cluster.awaitCompactions(table);
      }
      case "compact" -> cluster.compact(table);
      case "start-upkeep" -> startUpkeep();
      case "stop-upkeep" -> upkeep.stop();
      default -> {
        return run(order[0], numbers[0], numbers[1], numbers[2], numbers[3]);
      }
    }
    return "done";
  }

  /** Drops the last table, if there is one. */
  private void createTable(long regions) throws Exception {
    if (table != null) {
      cluster.admin().disableTable(table);
      cluster.admin().deleteTable(table);
    }
    String[] splitKeys = LongStream.range(1, regions)
        .mapToObj(region -> "user" + (LOWEST_KEY + (HIGHEST_KEY - LOWEST_KEY) * region / regions))
        .toArray(String[]::new);
    table = cluster.create(Schemas.table(family(Binding.FAMILY_NAME)), splitKeys).name();
    Workloads.writeFirstRow(new Binding(cluster.connection().getTable(table), 1));
    rows = 1;
  }

  /** Has so many connections, which all know where the table's regions are. */
  private void connect(long count) throws IOException {
    // A connection's own pool would grow to 256 threads.
    ExecutorService pool = Executors.newCachedThreadPool();
    while (connections.size() < count) {
      connections.add(ConnectionFactory.createConnection(Cluster.configuration(), pool));
    }
    for (Connection connection : connections) {
      connection.getRegionLocator(table).getAllRegionLocations();
    }
  }

  /** Keeps flushes and major compactions running. */
  private void startUpkeep() {
    upkeep = new Workers();
    upkeep.repeat(() -> {
      cluster.flush(table);
      if (cluster.admin().getCompactionState(table) == CompactionState.NONE) {
        cluster.admin().majorCompact(table);
      }
      Thread.sleep(FLUSH_INTERVAL_MILLIS);
    });
  }

  private String run(String workload, long threads, long millis, long calls, long rate)
      throws Exception {
    List<List<Binding>> bindings = new ArrayList<>();
    for (int thread = 0; thread < threads; thread++) {
      List<Binding> own = new ArrayList<>();
      for (long index = thread; index < Math.max(threads, connections.size()); index += threads) {
        Connection connection = connections.get((int) index % connections.size());
        own.add(new Binding(connection.getTable(table), Workloads.rowsPerCall(workload)));
      }
      bindings.add(own);
    }
    String result =
        new Stretch(Workloads.create(workload, rows), millis, calls, rate).run(bindings);
    rows += bindings.stream().flatMap(List::stream).mapToLong(Binding::inserted).sum();
    return result;
  }
}
