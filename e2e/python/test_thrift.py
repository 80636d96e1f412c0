"""HBase's Thrift 1 service, through happybase and through its raw client."""

import itertools
import os
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import happybase
import pytest
from Hbase_thrift import (
    AlreadyExists,
    ColumnDescriptor,
    IllegalArgument,
    Mutation,
    TAppend,
    TIncrement,
)
from Hbase_thrift import IOError as HBaseError
from thriftpy2.thrift import TApplicationException

only_grampus = pytest.mark.skipif(os.environ.get("SERVER") == "HBase", reason="HBase differs")
NUMBERS = itertools.count()
PORT = int(os.environ["THRIFT_PORT"])


@pytest.fixture
def connection():
    connection = happybase.Connection(port=PORT)
    yield connection
    connection.close()


@pytest.fixture
def table(connection):
    name = f"thrift{next(NUMBERS)}"
    connection.create_table(name, {"f": {"max_versions": 3}, "g": {}})
    return connection.table(name)


def keys(table, **options):
    return [key for key, _ in table.scan(**options)]


def test_quote_in_filter(table):
    numbers = [struct.pack(">q", number) for number in (39, 41, 44, 200, 10023)]
    for number in numbers:
        table.put(b"row" + number, {b"f:n": number})
    template = b"SingleColumnValueFilter('f', 'n', =, 'binary:%s')"
    for number in numbers:
        assert keys(table, filter=template % number.replace(b"'", b"''")) == [b"row" + number]
    with pytest.raises((HBaseError, TApplicationException)):
        keys(table, filter=template % numbers[0])
    assert len(keys(table)) == len(numbers)


def test_batch_delete_put(table):
    for row in (b"1", b"2"):
        table.put(row, {b"f:a": b"old", b"f:b": b"old"})
    with table.batch() as batch:
        batch.delete(b"1")
        batch.put(b"1", {b"f:a": b"new"})
        batch.delete(b"2", [b"f:b"])
        batch.put(b"2", {b"f:a": b"new"})
    assert list(table.scan()) == [(b"2", {b"f:a": b"new"})]


@only_grampus
def test_a_put_just_after_a_delete_is_kept(table):
    for number in range(200):
        table.delete(b"row", [b"f"], wal=False)
        table.put(b"row", {b"f:a": b"%d" % number}, wal=False)
        assert table.row(b"row") == {b"f:a": b"%d" % number}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("PrefixFilter('b') OR PrefixFilter('a') AND RowFilter(!=, 'binary:a1')", "a2 b1"),
        ("(PrefixFilter('b') OR PrefixFilter('a')) AND RowFilter(=, 'regexstring:1$')", "a1 b1"),
        ("SKIP ValueFilter(!=, 'substring:TWO')", "a1 b1"),
        ("WHILE RowFilter(<, 'binaryprefix:b')", "a1 a2"),
        ("SingleColumnValueFilter('g', 'x', =, 'binary:two')", "a1 a2 b1"),
        ("SingleColumnValueFilter('g', 'x', =, 'binary:two', true, false)", "a2"),
        ("SingleColumnValueExcludeFilter('f', 'a', >=, 'binary:one')", "a2"),
        ("ColumnValueFilter('f', 'a', =, 'regexstringnocase:ONE')", "a1 a2 b1"),
        ("FamilyFilter(=, 'binary:g') AND QualifierFilter(>, 'binary:w')", "a2"),
        ("ColumnRangeFilter('a', false, '', false)", "a2"),
        ("MultipleColumnPrefixFilter('x', 'y') OR ColumnPrefixFilter('z')", "a2"),
        ("ColumnPaginationFilter(1, 1)", "a2"),
        ("DependentColumnFilter('g', 'x')", "a2"),
        ("DependentColumnFilter('f', 'a', true, =, 'binary:one')", "a2"),
        ("TimestampsFilter(1, 3)", "a1 b1"),
        ("InclusiveStopFilter('a2') AND KeyOnlyFilter() AND FirstKeyOnlyFilter()", "a1 a2"),
        ("PageFilter(1) AND ColumnCountGetFilter(5)", "a1"),
    ],
)
def test_filter_language(connection, text, expected):
    if b"filtered" not in connection.tables():
        connection.create_table("filtered", {"f": {}, "g": {}})
    table = connection.table("filtered")
    table.put(b"a1", {b"f:a": b"one"}, timestamp=1)
    table.put(b"a2", {b"f:a": b"one", b"g:x": b"two"}, timestamp=2)
    table.put(b"b1", {b"f:a": b"one"}, timestamp=3)
    assert b" ".join(keys(table, filter=text)).decode() == expected


def test_scans(table):
    for row in (b"a", b"b", b"c"):
        table.put(row, {b"f:1": row, b"f:2": row, b"g:": row}, timestamp=10)
    assert keys(table, row_start=b"b", row_stop=b"b") == [b"b"]
    assert keys(table, row_start=b"c", row_stop=b"a", reverse=True) == [b"c", b"b"]
    assert keys(table, timestamp=10) == []
    pieces = [(key, len(row)) for key, row in table.scan(row_stop=b"c", scan_batching=2)]
    assert pieces == [(b"a", 2), (b"a", 1), (b"b", 2), (b"b", 1)]
    assert list(table.scan(columns=[b"g:"], limit=1)) == [(b"a", {b"g:": b"a"})]

    client, name = table.connection.client, table.name
    for scanner, expected in [
        (client.scannerOpen(name, b"b", [b"f"], {}), b"bc"),
        (client.scannerOpenTs(name, b"", [], 10, {}), b""),
        (client.scannerOpenWithStop(name, b"a", b"c", [b"g"], {}), b"ab"),
        (client.scannerOpenWithStopTs(name, b"", b"b", [b"f:1"], 11, {}), b"a"),
        (client.scannerOpenWithPrefix(name, b"b", [], {}), b"b"),
    ]:
        results = client.scannerGet(scanner) + client.scannerGetList(scanner, 10)
        assert b"".join(result.row for result in results) == expected
        client.scannerClose(scanner)
        with pytest.raises(IllegalArgument):
            client.scannerGet(scanner)


def test_raw_reads_and_writes(table):
    client, name = table.connection.client, table.name
    for timestamp in (1, 2, 3):
        put = Mutation(column=b"f:a", value=b"%d" % timestamp)
        client.mutateRowTs(name, b"r", [put, Mutation(column=b"g:a")], timestamp, {})
    assert [cell.value for cell in client.get(name, b"r", b"f:a", {})] == [b"3"]
    assert [cell.timestamp for cell in client.getVerTs(name, b"r", b"f", 3, 5, {})] == [2, 1]
    assert client.getRowTs(name, b"r", 2, {})[0].columns[b"f:a"].value == b"1"
    assert [result.row for result in client.getRows(name, [b"none", b"r"], {})] == [b"r"]
    client.deleteAllTs(name, b"r", b"f:a", 2, {})
    assert table.cells(b"r", b"f:a") == [b"3"]
    client.deleteAll(name, b"r", b"f", {})
    assert table.row(b"r") == {b"g:a": b""}
    client.deleteAllRow(name, b"r", {})
    assert client.getRow(name, b"r", {}) == []

    client.increment(TIncrement(name, b"n", b"f:a", 5))
    client.incrementRows([TIncrement(name, b"n", b"f:a", 2)] * 2)
    assert (table.counter_get(b"n", b"f:a"), table.counter_get(b"n", b"f:none")) == (9, 0)
    for expected in (b"x", b"xx"):
        assert client.append(TAppend(name, b"s", [b"f:a"], [b"x"]))[0].value == expected
    put = Mutation(column=b"f:b", value=b"set")
    checks = [client.checkAndPut(name, b"s", b"f:a", it, put, {}) for it in (None, b"x", b"xx")]
    assert checks == [False, False, True]
    client.mutateRowTs(name, b"expired", [put], 1, {b"_ttl": struct.pack(">q", 1000)})
    assert table.row(b"expired") == {}


def test_tables_and_their_errors(connection, table):
    client = connection.client
    connection.create_table("described", {"f": {"time_to_live": 60, "compression": "gz"}})
    family = connection.table("described").families()[b"f"]
    assert (family["time_to_live"], family["compression"], family["max_versions"]) == (60, b"GZ", 3)
    (region,) = table.regions()
    assert client.getRegionInfo(table.name + b",row,99999999999999").name == region["name"]
    client.majorCompact(region["name"])
    with pytest.raises(AlreadyExists):
        client.createTable(table.name, [ColumnDescriptor(name=b"f:")])
    with pytest.raises(HBaseError, match="TableNotFoundException"):
        connection.table("missing").row(b"r")
    with pytest.raises(HBaseError, match="NoSuchColumnFamilyException"):
        table.put(b"r", {b"h:a": b""})
    with pytest.raises(HBaseError, match="TableNotDisabledException"):
        connection.delete_table(table.name)
    with pytest.raises((IllegalArgument, TApplicationException)):
        table.put(b"r", {b"f": b"no qualifier"})


@only_grampus
@pytest.mark.parametrize("transport", ["buffered", "framed"])
@pytest.mark.parametrize("protocol", ["binary", "compact"])
def test_one_port_takes_every_protocol_and_transport(table, transport, protocol):
    pool = happybase.ConnectionPool(size=3, port=PORT, transport=transport, protocol=protocol)
    large = bytes(3 << 20)

    def work(number):
        with pool.connection() as connection:
            own = connection.table(table.name)
            with own.batch(batch_size=40) as batch:
                for row in range(100):
                    batch.put(b"%d-%03d" % (number, row), {b"f:a": b"\xff"})
            own.put(b"large", {b"g:%d" % number: large})
            assert own.row(b"large", [b"g:%d" % number]) == {b"g:%d" % number: large}
            return len(keys(own, row_prefix=b"%d-" % number, sorted_columns=True, batch_size=30))

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(work, range(6))) == [100] * 6


def call(name, arguments=b""):
    return b"\x80\x01\x00\x01" + struct.pack(">i", len(name)) + name + bytes(4) + arguments + b"\0"


@only_grampus
@pytest.mark.parametrize(
    ("message", "answer"),
    [
        (call(b"getTableNames")[4:-5] + b"\x01" + bytes(5), b"getTableNames"),
        (call(b"getRowOrBefore"), b"does not support the Thrift method getRowOrBefore"),
        (call(b"isTableEnabled", b"\x08\x00\x01" + bytes(4)), b"field 1 is not of the type"),
        (call(b"get", b"\x0b\x00\x01\x7f\xff\xff\xff"), b"exceeds maximum"),
        (call(b"get", b"\x0c\x00\x01" * 100), b"16 deep"),
        (b"GET / HTTP/1.1\r\n\r\n", b"no Thrift call of at most"),
    ],
)
def test_odd_messages_get_an_answer_that_says_why(connection, message, answer):
    with socket.create_connection((connection.host, connection.port), timeout=60) as stream:
        stream.sendall(message)
        assert answer in stream.recv(4096)


@only_grampus
@pytest.mark.skipif(os.environ.get("GRAMPUS_FULL") != "1", reason="full form")
def test_an_idle_connection_and_its_scanner_go_on(table):
    with table.batch() as batch:
        for row in range(100):
            batch.put(b"%03d" % row, {b"f:a": bytes(100_000)})
    rows = table.scan(batch_size=1)
    next(rows)
    # HBase drops a connection after 60 s, and a region server a scanner.
    time.sleep(65)
    assert table.row(b"000")
    assert len(list(rows)) == 99


@only_grampus
def test_columns_count_once_for_each_row(table):
    names = [b"f:%d" % number for number in range(5000)]
    with pytest.raises(HBaseError, match="5000 columns of 5000 rows are too many"):
        table.rows(names, columns=names)
