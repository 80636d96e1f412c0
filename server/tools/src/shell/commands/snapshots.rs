//! The commands for snapshots.

use grampus_client::{Error, SnapshotOptions};

use super::not_built;
use crate::shell::Shell;
use crate::shell::arguments::Arguments;
use crate::shell::fault::Result;
use crate::shell::output::Field;
use crate::shell::syntax::Value;

impl Shell<'_> {
    pub(super) async fn snapshots(
        &mut self,
        command: &str,
        arguments: &mut Arguments,
    ) -> Result<()> {
        let admin = self.client.admin();
        let done = match command {
            "list_snapshots" | "list_table_snapshots" => {
                return self.list_snapshots(command, arguments).await;
            }
            "snapshot" => {
                let (table, name) = (arguments.next()?.string()?, arguments.next()?.string()?);
                let mut options = arguments.options()?;
                let chosen = SnapshotOptions::default()
                    .with_skip_flush(options.read("SKIP_FLUSH", Value::flag)?.unwrap_or(false))
                    .with_ttl_seconds(options.read("TTL", Value::number)?.unwrap_or(0));
                options.finish()?;
                admin.take_snapshot_with(&name, table, chosen).await?;
                format!("Took snapshot {name}")
            }
            "clone_snapshot" => {
                let (name, table) = (arguments.next()?.string()?, arguments.last()?);
                admin.clone_snapshot(name, &table).await?;
                format!("Created table {table}")
            }
            "restore_snapshot" => {
                let name = arguments.last()?;
                let found = admin.snapshots().await?.into_iter().find(|it| it.name == name);
                let table = found.ok_or_else(|| Error::no_snapshot(&name))?.table.to_string();
                match admin.table_exists(&table).await? {
                    true => admin.restore_snapshot(name, &table).await?,
                    false => admin.clone_snapshot(name, &table).await?,
                }
                format!("Restored table {table}")
            }
            "delete_snapshot" => {
                let name = arguments.last()?;
                admin.delete_snapshot(&name).await?;
                format!("Deleted snapshot {name}")
            }
            _ => return Err(not_built(command)),
        };
        Ok(self.output.say(done)?)
    }

    async fn list_snapshots(&mut self, command: &str, arguments: &mut Arguments) -> Result<()> {
        let tables =
            (command == "list_table_snapshots").then(|| arguments.next()?.pattern()).transpose()?;
        let names = arguments.optional(Value::pattern)?;
        arguments.finish()?;
        let mut snapshots = self.client.admin().snapshots().await?;
        snapshots
            .retain(|it| tables.as_ref().is_none_or(|tables| tables.is_match(it.table.as_str())));
        snapshots.retain(|it| names.as_ref().is_none_or(|names| names.is_match(&it.name)));
        let rows = snapshots.iter().map(|snapshot| {
            let expires = snapshot.expires_ms().map_or(Field::text("never"), Field::time);
            [
                Field::text(&snapshot.name),
                Field::text(&snapshot.table),
                Field::time(snapshot.created_ms),
                expires,
            ]
        });
        Ok(self.output.list(["snapshot", "table", "taken", "expires"], rows)?)
    }
}
