//! The pages about tables, their regions and their files.

use futures::future::join_all;
use grampus_model::cluster::{Activity, FamilyFiles, FamilyMemory};
use grampus_model::{
    Attributes, FamilySchema, Readable, RegionLoad, RegionLocation, RegionQuery, Result, TableName,
    TableState,
};

use super::Visit;
use super::heat::HeatMap;
use super::page::{Body, Field, Page, Section, link};

const PAGE_ROWS: usize = 100;

impl Visit {
    pub(super) async fn all_regions(&self, table: &TableName) -> Result<Vec<RegionLocation>> {
        self.master.regions(&self.context, &RegionQuery::all(table.clone())).await
    }

    async fn load_of(&self, region: &RegionLocation) -> Option<RegionLoad> {
        self.master.region_load(&self.context, region.info.id()).await.ok()
    }
}

fn table_state(state: TableState) -> Field {
    Field::state(&format!("{state:?}").to_lowercase(), state == TableState::Enabled)
}

fn region_state(region: &RegionLocation) -> Field {
    Field::state(if region.is_open { "open" } else { "closed" }, region.is_open)
}

pub(super) async fn tables(visit: &Visit) -> Result<Page> {
    let mut tables = visit.master.tables(&visit.context).await?;
    let from = visit.parameter("from").unwrap_or_default();
    tables.retain(|table| table.schema.name.as_str() >= from);
    let mut rows = Vec::new();
    for table in tables.iter().take(PAGE_ROWS) {
        let files = visit.master.table_files(&table.schema.name)?;
        let names: Vec<_> = table.schema.families.iter().map(|it| &it.name[..]).collect();
        rows.push([
            Field::table(&table.schema.name),
            table_state(table.state),
            Field::key(&names.join(&b", "[..])),
            Field::number(table.regions),
            Field::number(files.iter().map(|(_, files)| files.count).sum::<u64>()),
            Field::size(files.iter().map(|(_, files)| files.bytes).sum()),
        ]);
    }
    let headings = ["Table", "State", "Families", "Regions", "Files", "Size"];
    let next = tables.get(PAGE_ROWS).map(|it| link("tables", [("from", it.schema.name.as_str())]));
    let snapshots = visit.master.snapshots(&visit.context).await?;
    let snapshots = snapshots.iter().take(PAGE_ROWS).map(|snapshot| {
        [
            Field::text(&snapshot.name),
            Field::text(&snapshot.table),
            Field::time(snapshot.created_ms),
            snapshot.expires_ms().map(Field::time).unwrap_or_default(),
        ]
    });
    let sections = vec![
        Section { next, ..Section::list("Tables", headings, rows) },
        Section::list("Snapshots", ["Snapshot", "Table", "Taken", "Expires"], snapshots),
    ];
    Ok(Page::new("Tables", sections))
}

pub(super) async fn table(visit: &Visit) -> Result<Page> {
    let name: TableName = visit.parameter("name")?.parse()?;
    let table = visit.master.table(&visit.context, &name).await?;
    let regions = visit.all_regions(&name).await?;
    let (_, activities) = visit.activities(Some(&name)).await?;
    let files = visit.master.table_files(&name)?;
    let mut facts =
        vec![("State", table_state(table.state)), ("Regions", Field::number(table.regions))];
    if table.schema.attributes.iter().next().is_some() {
        facts.push(("Attributes", attributes(&table.schema.attributes)));
    }
    let families = table.schema.families.iter().map(|family| {
        let found = files.iter().find(|(name, _)| *name == family.name);
        family_row(family, found.map(|(_, files)| *files).unwrap_or_default(), &activities)
    });
    let headings = ["Family", "Files", "Size", "Uncompressed", "MemStores", "Cached", "Attributes"];
    let sections = vec![
        Section::new("Table", Body::Facts(facts)),
        HeatMap::section(&name, &regions, &activities, visit.period),
        Section::list("Families", headings, families),
        region_list(visit, &name, &regions).await?,
    ];
    Ok(Page::new(name, sections))
}

fn attributes(attributes: &Attributes) -> Field {
    let pairs: Vec<_> = attributes.iter().map(|(name, it)| [&name[..], it].join(&b'=')).collect();
    Field { class: "detail", ..Field::sentence(&Readable(&pairs.join(&b' ')).to_string()) }
}

fn family_row(family: &FamilySchema, files: FamilyFiles, activities: &[Activity]) -> [Field; 7] {
    let memory = |read: fn(&FamilyMemory) -> u64| {
        let all = activities.iter().flat_map(|activity| &activity.families);
        Field::size(all.filter(|memory| memory.family == family.name).map(read).sum())
    };
    [
        Field::key(&family.name),
        Field::number(files.count),
        Field::size(files.bytes),
        Field::size(files.uncompressed_bytes),
        memory(|it| it.memstore_bytes),
        memory(|it| it.cached_bytes),
        attributes(&family.attributes),
    ]
}

/// One page of a table's regions, from the one that the parameter `from` names.
async fn region_list(visit: &Visit, table: &TableName, all: &[RegionLocation]) -> Result<Section> {
    let mut rest = all;
    if let Ok(from) = visit.parameter("from") {
        let start = visit.master.region(&visit.context, from.parse()?).await?.info.range.start;
        rest = &all[all.partition_point(|region| region.info.range.start < start)..];
    }
    let listed = &rest[..rest.len().min(PAGE_ROWS)];
    let loads = join_all(listed.iter().map(|region| visit.load_of(region))).await;
    let rows = listed.iter().zip(loads).map(|(region, load)| {
        let of_load =
            |field: fn(&RegionLoad) -> Field| load.as_ref().map(field).unwrap_or_default();
        [
            Field::region(region.info.id()),
            Field::key(&region.info.range.start),
            region_state(region),
            region.server.as_ref().map(Field::server).unwrap_or_default(),
            of_load(|load| Field::number(load.store_files)),
            of_load(|load| Field::size(load.store_file_bytes)),
            of_load(|load| Field::size(load.memstore_bytes)),
            of_load(|load| Field::number(load.read_requests)),
            of_load(|load| Field::number(load.write_requests)),
        ]
    });
    let headings =
        ["Region", "Start row", "State", "Server", "Files", "Size", "MemStores", "Reads", "Writes"];
    let next = rest.get(PAGE_ROWS).map(|region| region.info.id().to_string());
    let next = next.map(|from| link("table", [("name", table.as_str()), ("from", &from)]));
    Ok(Section { next, ..Section::list("Regions", headings, rows) })
}

pub(super) async fn region(visit: &Visit) -> Result<Page> {
    let id = visit.parameter("id")?.parse()?;
    let region = visit.master.region(&visit.context, id).await?;
    let mut facts = vec![
        ("Table", Field::table(&region.info.table)),
        ("Start row", Field::key(&region.info.range.start)),
        ("End row", Field::key(&region.info.range.end)),
        ("State", region_state(&region)),
        ("Server", region.server.as_ref().map(Field::server).unwrap_or_default()),
        ("Created", Field::time(region.info.created_ms.cast_signed())),
    ];
    if let Some(load) = visit.load_of(&region).await {
        facts.extend([
            ("MemStores", Field::size(load.memstore_bytes)),
            ("Reads", Field::number(load.read_requests)),
            ("Writes", Field::number(load.write_requests)),
            ("Compaction", Field::text(load.compaction.name().to_lowercase())),
        ]);
    }
    let rows = visit.master.region_files(id)?.into_iter().map(|entry| {
        [
            Field::key(&entry.family),
            Field::key(entry.file.name.as_bytes()),
            Field::size(entry.file.size_bytes),
            Field::size(entry.file.uncompressed_bytes),
        ]
    });
    let files = Section::list("Files", ["Family", "File", "Size", "Uncompressed"], rows);
    Ok(Page::new(format!("Region {id}"), vec![Section::new("Region", Body::Facts(facts)), files]))
}
