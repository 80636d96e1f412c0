//! Compressed cell blocks that are wrong, or hold far more than they take.

use grampus_hbase::AdapterOptions;
use grampus_hbase_proto::compression::Compressor;
use grampus_hbase_proto::pb;
use grampus_model::Compression;

use crate::client::{
    Client, Cluster, frame, greeting, java_header, mutation, region, run, run_with,
};
use crate::fake::{REGION_PORT, cells};

async fn connect(cluster: &Cluster, codec: &str) -> Client {
    let class = Some(format!("org.apache.hadoop.{codec}"));
    let header =
        pb::ConnectionHeader { cell_block_compressor_class: class, ..java_header("ClientService") };
    cluster.open(REGION_PORT, &greeting(&header)).await
}

/// A put of so many equal bytes, with its cell block.
fn put(compression: Compression, value_bytes: usize) -> (pb::MutateRequest, Vec<u8>) {
    let (cells, mut block) = (cells("row", &["q"], &vec![7; value_bytes]), Vec::new());
    Compressor::new(compression).compress(cells.bytes(), &mut block).unwrap();
    let mutation = mutation(pb::mutation_proto::MutationType::Put, &cells);
    (pb::MutateRequest { region: region(), mutation, ..Default::default() }, block)
}

#[test]
fn a_bad_block_fails_only_its_call() {
    run(async |cluster| {
        for (codec, compression) in [
            ("io.compress.GzipCodec", Compression::Gzip),
            ("io.compress.SnappyCodec", Compression::Snappy),
            ("io.compress.Lz4Codec", Compression::Lz4),
        ] {
            let mut client = connect(&cluster, codec).await;
            let (request, block) = put(compression, 1000);
            for bad in [&block[..block.len() - 1], &[0xFF; 9]] {
                client.call_with("Mutate", &request, bad).await.refuses("compressed cell block");
            }
            let reply = client.call_with("Mutate", &request, &block).await;
            assert!(reply.message::<pb::MutateResponse>().processed());
        }
        let written = cluster.fake.state.lock().writes.concat();
        let written = written.iter().map(|write| write.mutations[0].cells.clone());
        assert_eq!(written.collect::<Vec<_>>(), vec![cells("row", &["q"], &[7; 1000]); 3]);
    });
}

#[test]
fn small_frames_cannot_fill_the_memory() {
    let options = AdapterOptions { request_memory_bytes: 1 << 20, ..Default::default() };
    run_with(options, async |cluster| {
        let mut client = connect(&cluster, "hbase.io.compress.zstd.ZstdCodec").await;
        let (request, block) = put(Compression::Zstd, 2 << 20);
        cluster.fake.gate.send_replace(false);
        client.send(&[1, 2].map(|id| frame(id, "Mutate", &request, &block)).concat()).await;
        let refused = client.receive().await;
        assert_eq!(refused.header.call_id(), 2);
        refused.fails("CallQueueTooBigException", "too many calls");
        cluster.fake.gate.send_replace(true);
        assert!(client.receive().await.message::<pb::MutateResponse>().processed());
    });
}
