package grampus.benchmark;

import static grampus.support.Text.bytes;
import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.util.Map;
import java.util.Properties;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.filter.BinaryComparator;
import org.apache.hadoop.hbase.filter.Filter;
import org.apache.hadoop.hbase.filter.ValueFilter;
import site.ycsb.WorkloadException;
import site.ycsb.measurements.Measurements;
import site.ycsb.workloads.CoreWorkload;

/** The workloads, on records of ten fields of 100 bytes. docs/performance.md describes them. */
final class Workloads {
  static final int ROWS_PER_BATCH = 100;

  private static final int FIELD_BYTES = 100;

  private Workloads() {}

  /** What a thread does again and again. */
  interface Workload {
    /** Makes one call, or one scan, and says how many operations that was. */
    long call(Binding binding) throws IOException;
  }

  static int rowsPerCall(String name) {
    return name.equals("load") || name.equals("multi-get") ? ROWS_PER_BATCH : 1;
  }

  /** A workload for a table that has so many rows. */
  static Workload create(String name, long rows) throws WorkloadException {
    if (name.equals("whole-scan") || name.equals("filtered-scan")) {
      // It is as long as every value, so that no server can tell by the length alone.
      BinaryComparator absent = new BinaryComparator(bytes("-".repeat(FIELD_BYTES)));
      Filter passesNone = new ValueFilter(CompareOperator.EQUAL, absent);
      boolean isFiltered = name.equals("filtered-scan");
      return binding -> {
        assertEquals(isFiltered ? 0 : rows, binding.countRows(isFiltered ? passesNone : null));
        return rows;
      };
    }
    CoreWorkload core = core(mix(name), rows);
    int rowsPerCall = rowsPerCall(name);
    return binding -> {
      for (int row = 0; row < rowsPerCall; row++) {
        core.doTransaction(binding, null);
      }
      return rowsPerCall;
    };
  }

  private static Map<String, String> mix(String name) {
    return switch (name) {
      case "load" -> Map.of("insertproportion", "1", "requestdistribution", "uniform");
      case "put" -> Map.of("updateproportion", "1");
      case "uniform-get" -> Map.of("readproportion", "1", "requestdistribution", "uniform");
      case "short-scan" -> Map.of("scanproportion", "1");
      case "a" -> Map.of("readproportion", "0.5", "updateproportion", "0.5");
      case "b" -> Map.of("readproportion", "0.95", "updateproportion", "0.05");
      case "c", "get", "multi-get" -> Map.of("readproportion", "1");
      case "d" -> Map.of(
          "readproportion", "0.95", "insertproportion", "0.05", "requestdistribution", "latest");
      case "e" -> Map.of("scanproportion", "0.95", "insertproportion", "0.05");
      case "f" -> Map.of("readproportion", "0.5", "readmodifywriteproportion", "0.5");
      default -> throw new IllegalArgumentException("no workload named " + name);
    };
  }

  private static CoreWorkload core(Map<String, String> mix, long rows) throws WorkloadException {
    Properties properties = new Properties();
    properties.putAll(Map.of("readproportion", "0", "updateproportion", "0"));
    properties.putAll(Map.of("requestdistribution", "zipfian", "maxscanlength", "100"));
    properties.put("recordcount", Long.toString(rows));
    // Only used to guess how many inserts the Zipfian distribution should leave room for.
    properties.put("operationcount", Long.toString(rows));
    properties.putAll(mix);
    Measurements.setProperties(properties);
    CoreWorkload workload = new CoreWorkload();
    workload.init(properties);
    return workload;
  }

  /** Writes the row with which every table starts, as YCSB takes no rows to mean very many. */
  static void writeFirstRow(Binding binding) throws WorkloadException {
    core(mix("load"), 1).doInsert(binding, null);
  }
}
