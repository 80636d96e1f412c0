package grampus.benchmark;

import grampus.benchmark.Workloads.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.ConcurrentHistogram;

/** One workload for a while. */
final class Stretch {
  private final ConcurrentHistogram latencyMicros = new ConcurrentHistogram(3);
  private final LongAdder operations = new LongAdder();
  private final AtomicLong calls = new AtomicLong();
  private final long startNanos = System.nanoTime();
  private final Workload workload;
  private final long limitNanos;
  private final long limitCalls;
  private final long callsPerSecond;

  /** It ends at either limit, after at least one call. A rate of 0 is as fast as it can. */
  Stretch(Workload workload, long limitMillis, long limitCalls, long callsPerSecond) {
    this.workload = workload;
    this.limitNanos = limitMillis * 1_000_000;
    this.limitCalls = limitCalls;
    this.callsPerSecond = callsPerSecond;
  }

  /** Runs it, and gives its operations, and then its time, p99 and p99.9 in microseconds. */
  String run(List<List<Binding>> bindingsOfThreads) throws Exception {
    List<Callable<Void>> threads = new ArrayList<>();
    bindingsOfThreads.forEach(bindings -> threads.add(() -> work(bindings)));
    ExecutorService pool = Executors.newFixedThreadPool(threads.size());
    for (Future<Void> thread : pool.invokeAll(threads)) {
      thread.get();
    }
    pool.shutdown();
    return "%d %d %d %d".formatted(operations.sum(), elapsedNanos() / 1000,
        latencyMicros.getValueAtPercentile(99), latencyMicros.getValueAtPercentile(99.9));
  }

  /** Makes each call through the next of the bindings. */
  private Void work(List<Binding> bindings) throws IOException {
    for (int turn = 0; true; turn = (turn + 1) % bindings.size()) {
      long call = calls.getAndIncrement();
      // At a fixed rate, a latency counts from when its call was due, so no stall can hide.
      long dueNanos = callsPerSecond == 0 ? elapsedNanos() : call * 1_000_000_000 / callsPerSecond;
      if (call > 0 && (call >= limitCalls || dueNanos >= limitNanos)) {
        return null;
      }
      while (elapsedNanos() < dueNanos) {
        LockSupport.parkNanos(dueNanos - elapsedNanos());
      }
      operations.add(workload.call(bindings.get(turn)));
      latencyMicros.recordValue((elapsedNanos() - dueNanos) / 1000);
    }
  }

  private long elapsedNanos() {
    return System.nanoTime() - startNanos;
  }
}
