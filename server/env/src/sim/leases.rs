//! The simulated API server, which keeps Leases.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::route::{Fault, Request, Route, land_after, route_controls};
use super::universe::Universe;
use crate::{Lease, LeaseError, LeaseVersion, Leases};

/// A request that has had no answer for this long fails.
const TIMEOUT_MS: u64 = 2000;

#[derive(Default)]
struct State {
    leases: BTreeMap<String, (Lease, LeaseVersion)>,
    writes: u64,
}

impl State {
    fn write(&mut self, lease: Lease) -> LeaseVersion {
        self.writes += 1;
        let version = LeaseVersion(self.writes.to_string());
        self.leases.insert(lease.name.clone(), (lease, version.clone()));
        version
    }

    fn version(&self, name: &str) -> Option<&LeaseVersion> {
        self.leases.get(name).map(|(_, version)| version)
    }
}

/// Leases in memory, as the world or one machine sees them. A request that fails does so at once
/// or after two seconds, as the seed has it.
#[derive(Clone)]
pub struct SimLeases {
    route: Route,
    state: Arc<Mutex<State>>,
}

impl SimLeases {
    pub(super) fn new(universe: Arc<Universe>) -> Self {
        Self { route: Route::new(universe, 1..=5), state: Arc::default() }
    }

    pub(super) fn for_one_machine(&self) -> Self {
        Self { route: self.route.for_one_machine(), ..self.clone() }
    }

    route_controls!();

    /// The names of all Leases, sorted. Like the methods below, this is no request.
    pub fn names(&self) -> Vec<String> {
        self.state.lock().leases.keys().cloned().collect()
    }

    /// What a Lease says, if it exists.
    pub fn lease(&self, name: &str) -> Option<Lease> {
        self.state.lock().leases.get(name).map(|(lease, _)| lease.clone())
    }

    async fn request<T: Send>(
        &self,
        request: Request,
        name: &str,
        serve: impl FnOnce(&mut State) -> T + Send + 'static,
    ) -> Result<T, LeaseError> {
        let universe = &self.route.universe;
        let [there_ms, back_ms] = [(); 2].map(|()| universe.random(self.route.one_way_ms()));
        let is_too_slow = there_ms + back_ms >= TIMEOUT_MS;
        let too_slow = is_too_slow.then_some(Fault::LandsAfter(Duration::from_millis(there_ms)));
        let fault = self.route.admit(request).or(too_slow);
        universe.event(format_args!("leases: {request:?} {name} {fault:?}"));
        let state = self.state.clone();
        let land = move || serve(&mut state.lock());
        let sleep = |time_ms| tokio::time::sleep(Duration::from_millis(time_ms));
        let Some(fault) = fault else {
            sleep(there_ms).await;
            let answer = land();
            sleep(back_ms).await;
            return Ok(answer);
        };
        match fault {
            Fault::Lost => {}
            Fault::Lands => drop(land()),
            Fault::LandsAfter(delay) => land_after(delay, land),
        }
        let is_silent = is_too_slow || universe.random(0..2) == 0;
        sleep(if is_silent { TIMEOUT_MS } else { there_ms + back_ms }).await;
        Err(LeaseError::Unavailable(format!("the API server gave no answer about Lease {name}")))
    }
}

#[async_trait]
impl Leases for SimLeases {
    async fn get(&self, name: &str) -> Result<Option<(Lease, LeaseVersion)>, LeaseError> {
        let key = name.to_owned();
        self.request(Request::Get, name, move |state| state.leases.get(&key).cloned()).await
    }

    async fn list(&self) -> Result<Vec<(Lease, LeaseVersion)>, LeaseError> {
        self.request(Request::List, "*", |state| state.leases.values().cloned().collect()).await
    }

    async fn swap(
        &self,
        lease: &Lease,
        expected: Option<&LeaseVersion>,
    ) -> Result<Option<LeaseVersion>, LeaseError> {
        let (new, expected) = (lease.clone(), expected.cloned());
        self.request(Request::Swap, &lease.name, move |state| {
            (state.version(&new.name) == expected.as_ref()).then(|| state.write(new))
        })
        .await
    }

    async fn delete(&self, name: &str, expected: &LeaseVersion) -> Result<(), LeaseError> {
        let (key, expected) = (name.to_owned(), expected.clone());
        self.request(Request::Delete, name, move |state| {
            if state.version(&key) == Some(&expected) {
                state.leases.remove(&key);
            }
        })
        .await
    }
}
