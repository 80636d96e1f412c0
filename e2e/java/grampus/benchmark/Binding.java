package grampus.benchmark;

import static grampus.support.Text.bytes;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import java.util.stream.StreamSupport;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.filter.Filter;
import org.apache.hadoop.hbase.util.Bytes;
import site.ycsb.ByteArrayByteIterator;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.Status;

/**
 * YCSB's operations on the stock blocking client: a record is a row, and a field is a column.
 *
 * <p>YCSB carries on after a failed operation. This binding throws, which ends the run.
 */
final class Binding extends DB {
  static final String FAMILY_NAME = "f";

  private static final byte[] FAMILY = bytes(FAMILY_NAME);

  private final Table table;
  private final int rowsPerCall;
  private final List<Get> reads = new ArrayList<>();
  private final List<Put> inserts = new ArrayList<>();
  private long inserted;

  /** Reads and inserts wait until they fill a call of so many rows. */
  Binding(Table table, int rowsPerCall) {
    this.table = table;
    this.rowsPerCall = rowsPerCall;
  }

  @Override
  public Status read(String name, String key, Set<String> fields, Map<String, ByteIterator> out) {
    Get get = new Get(Bytes.toBytes(key));
    if (fields != null) {
      fields.forEach(field -> get.addColumn(FAMILY, Bytes.toBytes(field)));
    }
    if (rowsPerCall == 1) {
      return attempt(() -> copyFields(key, table.get(get), out));
    }
    reads.add(get);
    return reads.size() < rowsPerCall ? Status.OK : attempt(() -> {
      for (Result result : table.get(reads)) {
        copyFields("of a batch", result, out);
      }
      reads.clear();
    });
  }

  @Override
  public Status scan(String name, String startKey, int count, Set<String> fields,
      Vector<HashMap<String, ByteIterator>> out) {
    Scan scan = new Scan().withStartRow(Bytes.toBytes(startKey)).setLimit(count);
    if (fields != null) {
      fields.forEach(field -> scan.addColumn(FAMILY, Bytes.toBytes(field)));
    }
    return attempt(() -> {
      try (ResultScanner scanner = table.getScanner(scan)) {
        for (Result result : scanner) {
          out.add(new HashMap<>());
          copyFields(startKey, result, out.lastElement());
        }
      }
      if (out.isEmpty()) {
        throw new IOException("a scan from " + startKey + " found nothing");
      }
    });
  }

  @Override
  public Status update(String name, String key, Map<String, ByteIterator> values) {
    return attempt(() -> table.put(put(key, values)));
  }

  @Override
  public Status insert(String name, String key, Map<String, ByteIterator> values) {
    inserted++;
    if (rowsPerCall == 1) {
      return update(name, key, values);
    }
    inserts.add(put(key, values));
    return inserts.size() < rowsPerCall ? Status.OK : attempt(() -> {
      table.put(inserts);
      inserts.clear();
    });
  }

  @Override
  public Status delete(String name, String key) {
    return attempt(() -> table.delete(new Delete(Bytes.toBytes(key))));
  }

  /** Scans the whole table, and counts the rows that pass a filter, if there is one. */
  long countRows(Filter filter) throws IOException {
    try (ResultScanner scanner = table.getScanner(new Scan().setFilter(filter))) {
      return StreamSupport.stream(scanner.spliterator(), false).count();
    }
  }

  long inserted() {
    return inserted;
  }

  private static Put put(String key, Map<String, ByteIterator> values) {
    Put put = new Put(Bytes.toBytes(key));
    values.forEach((field, value) -> put.addColumn(FAMILY, Bytes.toBytes(field), value.toArray()));
    return put;
  }

  private static void copyFields(String key, Result result, Map<String, ByteIterator> out)
      throws IOException {
    if (result.isEmpty()) {
      throw new IOException("record " + key + " is missing");
    }
    for (Cell cell : result.rawCells()) {
      out.put(Bytes.toString(CellUtil.cloneQualifier(cell)),
          new ByteArrayByteIterator(CellUtil.cloneValue(cell)));
    }
  }

  private interface Call {
    void run() throws IOException;
  }

  private static Status attempt(Call call) {
    try {
      call.run();
      return Status.OK;
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
