package grampus.support;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** The Rust test that started this program: its settings, and the things that only it can do. */
public final class Harness {
  private static final BufferedReader ANSWERS =
      new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

  private Harness() {}

  /** A setting that the harness must have given. */
  public static String property(String name) {
    return Objects.requireNonNull(System.getProperty("grampus." + name), "-Dgrampus." + name);
  }

  /** A setting that the harness may have given. */
  public static String property(String name, String otherwise) {
    return System.getProperty("grampus." + name, otherwise);
  }

  /** Whether tests should run their full forms. */
  public static boolean isFull() {
    return Boolean.getBoolean("grampus.full");
  }

  /** Whether the server under test is Grampus, and not Apache HBase. */
  public static boolean isGrampus() {
    return property("server").equals("Grampus");
  }

  /** Has the harness do something, such as kill the server, and gives its answer. */
  public static synchronized String request(String request) throws IOException {
    System.out.println("@harness " + request);
    return Objects.requireNonNull(ANSWERS.readLine(), "the harness has gone");
  }
}
