//! Takes in the requests of `grampus.v1`, within the server's memory for requests.
//!
//! tonic reserves memory on the word of a message's length, and waits for the rest for ever. So it
//! gets only whole messages. One that finds no room is turned away, and not made to wait: it would
//! hold up the other calls of its connection, those that could give memory back among them.

use std::task::{Context, Waker};

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use bytes::{Bytes, BytesMut};
use futures::StreamExt;
use grampus_door::{Account, Budgets, REQUEST_TIME_LIMIT};
use grampus_env::Env;
use grampus_grpc::convert::error_to_status;
use grampus_grpc::limits::{MAX_MESSAGE_BYTES, check_bytes_within, check_fields};
use grampus_model::{Error, ErrorKind, Result};

/// A request is held as it came, in tonic's buffer, and as cells.
const COPIES: usize = 3;
/// A call of 4 KiB is taken in even while the budget is spent.
const ALLOWANCE_BYTES: usize = COPIES * (4 << 10);
/// A message follows a flag and its length.
const PREFIX_BYTES: usize = 5;

/// The same router, whose requests count against `budgets` until they are answered.
pub fn within_budgets(env: &Env, budgets: Budgets, router: Router) -> Router {
    let env = env.clone();
    router.layer(from_fn(move |request, next| take_in(env.clone(), budgets.clone(), request, next)))
}

async fn take_in(env: Env, budgets: Budgets, request: Request<Body>, next: Next) -> Response {
    let (max_bytes, max_fields) = (budgets.max_request_bytes, budgets.max_fields);
    let memory = match request.uri().path() {
        path if path.starts_with("/grampus.v1.Data/") => budgets.ordinary,
        path if path.starts_with("/grampus.v1.") => budgets.urgent,
        _ => return next.run(request).await,
    };
    let ((head, body), mut account) = (request.into_parts(), Account::new(memory, ALLOWANCE_BYTES));
    let late = || Err(Error::invalid(format!("a request must arrive in {REQUEST_TIME_LIMIT:?}")));
    let whole = env.timeout(REQUEST_TIME_LIMIT, gather(body, max_bytes, &mut account)).await;
    let checked = whole.unwrap_or_else(late).and_then(|whole| {
        check_fields(head.uri.path(), whole.slice(PREFIX_BYTES..), max_fields).map(|()| whole)
    });
    match checked {
        Ok(whole) => next.run(Request::from_parts(head, Body::from(whole))).await,
        Err(error) => error_to_status(error).into_http(),
    }
}

async fn gather(body: Body, max_bytes: usize, account: &mut Account) -> Result<Bytes> {
    let (mut pieces, mut whole) = (body.into_data_stream(), BytesMut::new());
    let mut stated_bytes = None;
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|error| Error::unavailable(error.to_string()))?;
        whole.extend_from_slice(&piece);
        if let Some(&[_, length @ ..]) = whole.first_chunk::<PREFIX_BYTES>() {
            let length = u32::from_be_bytes(length) as usize;
            check_bytes_within(length, max_bytes.min(MAX_MESSAGE_BYTES))?;
            if whole.len() > *stated_bytes.insert(PREFIX_BYTES + length) {
                break;
            }
        }
        account.set(COPIES * whole.len());
        if account.poll_room(&mut Context::from_waker(Waker::noop()), false).is_pending() {
            let message = "the server has no memory for more requests now";
            return Err(Error::new(ErrorKind::Overloaded, message));
        }
    }
    match stated_bytes == Some(whole.len()) {
        true => Ok(whole.freeze()),
        false => Err(Error::invalid("a request must be exactly one whole message")),
    }
}
