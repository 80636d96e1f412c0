//! HBase's RPC. A mutator seldom keeps nested lengths right, so an input's first bytes can have the
//! rest wrapped as a call's message, or as a filter.

use std::sync::LazyLock;

use bytes::Bytes;
use grampus_hbase_proto::compression::Compressor;
use grampus_hbase_proto::pb;
use grampus_model::{CellsBuilder, Compression, Key, ttl_tag};
use prost::Message;

use crate::in_repository;
use crate::server::{Server, contains, exchange, with_length, with_server};

const CODEC: &str = "org.apache.hadoop.hbase.codec.KeyValueCodec";
const COMPRESSORS: [(&str, Compression); 5] = [
    ("", Compression::None),
    ("org.apache.hadoop.io.compress.GzipCodec", Compression::Gzip),
    ("org.apache.hadoop.io.compress.SnappyCodec", Compression::Snappy),
    ("org.apache.hadoop.io.compress.Lz4Codec", Compression::Lz4),
    ("org.apache.hadoop.hbase.io.compress.zstd.ZstdCodec", Compression::Zstd),
];

/// The names between backticks in a section of the manual, each with the first of its line.
fn documented(section: &str) -> Vec<(String, String)> {
    let page = std::fs::read_to_string(in_repository("docs/compatibility.md")).expect("the manual");
    let section = page.split("\n## ").find(|text| text.starts_with(section)).expect("a section");
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    let names = rows.flat_map(|row| {
        let names = row.split('`').skip(1).step_by(2);
        names
            .clone()
            .map(move |name| (names.clone().next().unwrap_or_default().into(), name.into()))
    });
    names.collect()
}

static METHODS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| documented("Methods"));
/// The classes of filters and comparators.
static CLASSES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let names = documented("Filters").into_iter().map(|(_, name)| name);
    let classes = names.filter(|name| name.contains("Filter") || name.ends_with("Comparator"));
    classes.map(|name| format!("org.apache.hadoop.hbase.filter.{name}")).collect()
});

fn greeting(service: &str, codec: &str, compressor: &str) -> Vec<u8> {
    let header = pb::ConnectionHeader {
        service_name: Some(service.into()),
        cell_block_codec_class: Some(codec.into()),
        cell_block_compressor_class: (!compressor.is_empty()).then(|| compressor.into()),
        ..Default::default()
    };
    [&b"HBas\0\x50"[..], &with_length(&header.encode_to_vec())].concat()
}

fn frame(method: &str, message: &[u8], block: &[u8]) -> Vec<u8> {
    let header = pb::RequestHeader {
        call_id: Some(1),
        method_name: Some(method.into()),
        request_param: Some(true),
        cell_block_meta: Some(pb::CellBlockMeta { length: Some(block.len() as u32) }),
        ..Default::default()
    };
    let mut bytes = header.encode_length_delimited_to_vec();
    prost::encoding::encode_varint(message.len() as u64, &mut bytes);
    with_length(&[&bytes, message, block].concat())
}

/// A field of bytes, or a message within another.
fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::bytes::encode(number, &content.to_vec(), &mut bytes);
    bytes
}

/// The first field of most requests about rows.
fn region(server: &Server) -> Vec<u8> {
    let specifier = pb::RegionSpecifier { r#type: 2, value: server.region.to_string().into() };
    field(1, &specifier.encode_to_vec())
}

fn scan(server: &Server, scan: &[u8]) -> Vec<u8> {
    let rest = pb::ScanRequest {
        number_of_rows: Some(9),
        close_scanner: Some(true),
        ..Default::default()
    };
    frame("Scan", &[region(server), field(2, scan), rest.encode_to_vec()].concat(), &[])
}

fn filtered_scan(server: &Server, class: &str, content: &[u8], is_reversed: bool) -> Vec<u8> {
    let named =
        |class: &str, content: &[u8]| [field(1, class.as_bytes()), field(2, content)].concat();
    let filter = match class.ends_with("Comparator") {
        true => {
            let comparison = [&[8, 2][..], &field(2, &named(class, content))].concat();
            named("org.apache.hadoop.hbase.filter.ValueFilter", &field(1, &comparison))
        }
        false => named(class, content),
    };
    let rest = pb::Scan { reversed: Some(is_reversed), ..Default::default() };
    scan(server, &[field(5, &filter), rest.encode_to_vec()].concat())
}

async fn succeeds(server: &Server, bytes: &[u8]) -> bool {
    let answer = exchange(server.standalone.ports.regionserver, bytes).await;
    !answer.is_empty() && !contains(&answer, "Exception")
}

pub(crate) fn calls(input: &[u8]) -> bool {
    let [mode, choice, rest @ ..] = input else { return false };
    with_server(async |server| {
        let (choice, client) = (usize::from(*choice), greeting("ClientService", CODEC, ""));
        let (service, method) = &METHODS[choice % METHODS.len()];
        let (class, is_reversed) = (&CLASSES[choice % CLASSES.len()], mode & 8 != 0);
        let meta = pb::RegionSpecifier { r#type: 1, value: "hbase:meta,,1".into() };
        let in_region = |region: Vec<u8>| [region, rest.to_vec()].concat();
        let parts = match mode % 8 {
            0 => [vec![], rest.to_vec()],
            1 => [client, rest.to_vec()],
            2 => [greeting(service, "", ""), frame(method, rest, &[])],
            3 => [greeting(service, "", ""), frame(method, &in_region(region(server)), &[])],
            4 => [client, frame("Multi", &field(1, &in_region(region(server))), &[])],
            5 => [client, frame("Scan", &in_region(field(1, &meta.encode_to_vec())), &[])],
            6 => [client, scan(server, rest)],
            _ => [client, filtered_scan(server, class, rest, is_reversed)],
        };
        succeeds(server, &parts.concat()).await
    })
}

pub(crate) fn call_seeds() -> Vec<Vec<u8>> {
    let column = [field(1, b"f"), field(2, &[field(1, b"q"), field(2, &[1; 8])].concat())].concat();
    let mutation = |kind| [field(1, b"a"), vec![16, kind], field(3, &column)].concat();
    let table = field(1, &[field(1, b"default"), field(2, b"t")].concat());
    let schema = field(1, &[table.clone(), field(3, &field(1, b"h"))].concat());
    let get = frame("Get", &field(2, &field(1, b"a")), &[]);
    let mut seeds = vec![
        [&[0, 0][..], &greeting("ClientService", CODEC, ""), &get].concat(),
        [&[1, 0][..], &get].concat(),
        [&[5, 0][..], &field(2, &field(3, b"t,a,9")), &[32, 5]].concat(),
        [&[6, 0][..], &field(1, &field(1, b"f")), &field(3, b"a")].concat(),
    ];
    seeds.extend((0..4).map(|kind| [vec![4, 0], field(3, &field(2, &mutation(kind)))].concat()));
    for choice in 0..METHODS.len() as u8 {
        seeds.extend([&table, &schema].map(|message| [&[2, choice][..], message].concat()));
        seeds.push([vec![3, choice], field(2, &mutation(choice % 4))].concat());
    }
    for choice in 0..CLASSES.len() as u8 {
        let contents = [field(1, b"a"), field(1, &field(1, b"a")), vec![8, 1, 16, 1]];
        seeds.extend(contents.map(|content| [vec![7, choice], content].concat()));
    }
    seeds
}

/// The first two bytes choose the codec, the compression, the kind of mutation and its cell count.
pub(crate) fn cell_blocks(input: &[u8]) -> bool {
    let [choice, count, block @ ..] = input else { return false };
    with_server(async |server| {
        let codec = format!("{CODEC}{}", if choice & 128 == 0 { "" } else { "WithTags" });
        let (compressor, _) = COMPRESSORS[usize::from(choice & 7) % COMPRESSORS.len()];
        let mutation = pb::MutationProto {
            row: Some("a".into()),
            mutate_type: Some(i32::from(choice >> 3 & 3)),
            associated_cell_count: Some(i32::from(*count)),
            ..Default::default()
        };
        let mutate = [region(server), field(2, &mutation.encode_to_vec())].concat();
        let get = [region(server), field(2, &field(1, b"a"))].concat();
        let hello = greeting("ClientService", &codec, compressor);
        let frames = [hello, frame("Mutate", &mutate, block), frame("Get", &get, &[])];
        succeeds(server, &frames.concat()).await
    })
}

pub(crate) fn cell_block_seeds() -> Vec<Vec<u8>> {
    let mut cells = CellsBuilder::default();
    cells.push(Key::put(b"a", b"f", b"n", i64::MAX), &[1; 8]);
    cells.push_tagged(Key::put(b"a", b"g", b"", 5), &[2; 8], &ttl_tag(1000));
    let plain: Bytes = cells.finish().bytes().clone();
    let mut seeds: Vec<_> =
        (0..4).map(|kind| [&[128 | kind << 3, 2][..], &plain].concat()).collect();
    for (index, (_, compression)) in (0..).zip(COMPRESSORS).skip(1) {
        let mut seed = vec![128 | 2 << 3 | index, 2];
        Compressor::new(compression).compress(&plain, &mut seed).expect("a compressed block");
        seeds.push(seed);
    }
    seeds
}
