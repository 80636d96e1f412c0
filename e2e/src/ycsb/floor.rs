//! The floor: a server that does nothing but answer.
//!
//! The client first runs against Grampus, and so learns where the regions are. Then Grampus is
//! killed, and one thread takes its port. It reads requests, and writes replies of the same size
//! as Grampus's that were made beforehand.

use std::io::{self, BufRead, BufReader, IoSlice, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use grampus_hbase_proto::pb;
use grampus_model::{CellsBuilder, Key};
use prost::Message;

use super::driver::Driver;
use super::{MEMORY_BYTES, Plan, REGIONS};
use crate::{Comparison, Figure, Usage};

const WORKLOADS: [&str; 3] = ["get", "short-scan", "put"];
const CELLS_PER_ROW: u32 = 10;
const MAX_SCANNED_ROWS: u32 = 100;
/// `HBas`, a version and a kind of authentication.
const PREAMBLE_BYTES: usize = 6;

pub(super) fn floor(plan: &Plan) -> Comparison {
    let mut grampus = plan.grampus(MEMORY_BYTES).started();
    let mut driver = Driver::against(&grampus, plan);
    driver.load(REGIONS, plan.rows);
    let measure = |driver: &mut Driver| -> Vec<Figure> {
        WORKLOADS.iter().flat_map(|workload| driver.measure(workload).figures()).collect()
    };
    let ours = measure(&mut driver);
    grampus.kill();
    // A call on the dead connection would make the client forget where the regions are.
    thread::sleep(Duration::from_secs(2));
    let listener = grampus.ports().regionserver.occupy();
    driver.servers = vec![Usage(std::process::id())];
    // The thread ends when the client's one connection does.
    thread::spawn(move || answer_all(&listener.accept()?.0));
    Comparison(vec![("Grampus", ours), ("floor", measure(&mut driver))])
}

fn answer_all(mut stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut input, mut frame) = (BufReader::with_capacity(32 << 10, stream), Vec::new());
    input.read_exact(&mut [0; PREAMBLE_BYTES])?;
    read_frame(&mut input, &mut frame)?;
    let (cells, mut replies) = (rows(), Vec::new());
    while !input.fill_buf()?.is_empty() {
        // As in Grampus, the replies to all that has arrived leave in one write.
        while !input.buffer().is_empty() {
            read_frame(&mut input, &mut frame)?;
            replies.push(reply(&frame, &cells)?);
        }
        let pieces = replies.iter().flat_map(|(head, cells)| [&head[..], cells]);
        let mut pieces: Vec<_> = pieces.map(IoSlice::new).collect();
        let mut rest = &mut pieces[..];
        while !rest.is_empty() {
            let written = stream.write_vectored(rest)?;
            IoSlice::advance_slices(&mut rest, written);
        }
        replies.clear();
    }
    Ok(())
}

fn read_frame(input: &mut impl Read, frame: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    frame.resize(u32::from_be_bytes(length) as usize, 0);
    input.read_exact(frame)
}

/// The cell block of the longest scan, with rows like YCSB's.
fn rows() -> Vec<u8> {
    let mut cells = CellsBuilder::default();
    for row in (0..MAX_SCANNED_ROWS).map(|row| format!("user{row:019}")) {
        for field in (0..CELLS_PER_ROW).map(|field| format!("field{field}")) {
            cells.push(Key::put(row.as_bytes(), b"f", field.as_bytes(), 1), &[b'v'; 100]);
        }
    }
    cells.finish().bytes().to_vec()
}

/// A reply up to its cell block, and the cell block.
fn reply<'a>(mut frame: &[u8], cells: &'a [u8]) -> io::Result<(Vec<u8>, &'a [u8])> {
    let header = pb::RequestHeader::decode_length_delimited(&mut frame)?;
    let (message, rows) = match header.method_name() {
        "Get" => {
            let associated_cell_count = Some(CELLS_PER_ROW as i32);
            let result = Some(pb::Result { associated_cell_count, ..Default::default() });
            (pb::GetResponse { result }.encode_length_delimited_to_vec(), 1)
        }
        "Mutate" => {
            let response = pb::MutateResponse { result: None, processed: Some(true) };
            (response.encode_length_delimited_to_vec(), 0)
        }
        "Scan" => {
            let rows = pb::ScanRequest::decode_length_delimited(frame)?.limit_of_rows() as usize;
            let response = pb::ScanResponse {
                cells_per_result: vec![CELLS_PER_ROW; rows],
                partial_flag_per_result: vec![false; rows],
                more_results: Some(false),
                ..Default::default()
            };
            (response.encode_length_delimited_to_vec(), rows)
        }
        method => panic!("the floor has no answer to {method}"),
    };
    let cells = &cells[..cells.len() / MAX_SCANNED_ROWS as usize * rows];
    let cell_block_meta =
        (rows > 0).then_some(pb::CellBlockMeta { length: Some(cells.len() as u32) });
    let header = pb::ResponseHeader { call_id: header.call_id, exception: None, cell_block_meta };
    let header = header.encode_length_delimited_to_vec();
    let length = (header.len() + message.len() + cells.len()) as u32;
    Ok(([&length.to_be_bytes()[..], &header, &message].concat(), cells))
}
