//! Applies a rule to a caller, and logs each denial.

use std::sync::Arc;

use grampus_env::telemetry;
use grampus_model::cluster::{GrantSource, Grants};
use grampus_model::{Context, Error, ErrorKind, Identity, Result, Scope};

use crate::rules::Need;

#[derive(Clone)]
pub(crate) struct Judge(pub Arc<dyn GrantSource>);

pub(crate) fn identity(context: &Context) -> Result<&Arc<Identity>> {
    let nobody = || Error::new(ErrorKind::Unauthenticated, "this call needs a client certificate");
    context.identity.as_ref().ok_or_else(nobody)
}

impl Judge {
    /// The grants by which to choose what a user is shown.
    pub async fn grants(&self, identity: &Identity) -> Result<Arc<Grants>> {
        match identity.is_administrator() {
            true => Ok(Arc::default()),
            false => self.0.known_grants().await,
        }
    }

    /// What `rule` gives. No client retries a denial, so one is checked against the latest grants:
    /// whoever has just got a grant, or created a table, can use it at once.
    pub async fn decide<T>(
        &self,
        identity: &Identity,
        operation: &str,
        rule: impl Fn(&Grants) -> Result<T, Need>,
    ) -> Result<T> {
        if let Ok(answer) = rule(&*self.grants(identity).await?) {
            return Ok(answer);
        }
        rule(&*self.0.latest_grants().await?).map_err(|need| {
            let denial = format!("user {} lacks {need}", identity.user());
            audit(identity, operation, &need.scope, &format!("AccessDenied: {denial}"));
            Error::new(ErrorKind::AccessDenied, denial)
        })
    }

    /// Fails unless the caller meets a need.
    pub async fn require(&self, context: &Context, operation: &str, need: &Need) -> Result<()> {
        let identity = identity(context)?;
        self.decide(identity, operation, |grants| need.check(grants, identity)).await
    }

    /// Runs administration that the master's audit log does not see, if the caller meets its need.
    pub async fn audited<T>(
        &self,
        context: &Context,
        operation: &str,
        need: Need,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.require(context, operation, &need).await?;
        let answer = work.await;
        let outcome = answer.as_ref().err().map(|error| format!("{:?}: {error}", error.kind()));
        audit(identity(context)?, operation, &need.scope, outcome.as_deref().unwrap_or("ok"));
        answer
    }
}

fn audit(identity: &Identity, operation: &str, scope: &Scope, outcome: &str) {
    telemetry::audit("client", operation, identity.user(), &scope.to_string(), outcome);
}
