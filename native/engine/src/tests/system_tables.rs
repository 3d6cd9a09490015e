//! The schemas and rows of the system tables.

use std::collections::HashMap;

use nearside_common::TableKey;

use super::fixture::*;
use crate::protocol::value::Kind;
use crate::protocol::{
    AccessMode, BeginScanRequest, CacheMode, ColumnType, SystemTable, SystemTableRequest, SystemTableSchema,
    TableKeys,
};

/// The columns that release 0.1.0 has, in order. A column without a type is a bigint.
const RELEASED_SCHEMAS: [(SystemTable, &str); 5] = [
    (
        SystemTable::Nodes,
        "node_id:Varchar hits misses memory_read_bytes disk_read_bytes remote_read_bytes bypassed_read_bytes \
         unkept_bytes changed_files access_proofs footer_hits footer_misses empty_splits column_hits \
         column_misses column_fills fragment_hits fragment_fills \
         condition_hits condition_fills subexpression_hits subexpression_fills \
         decoded_read_bytes decoded_fill_bytes \
         decoded_saved_bytes remote_reads remote_read_micros small_remote_reads small_remote_read_micros \
         memory_used_bytes memory_max_bytes pending_fill_bytes disk_used_bytes disk_max_bytes dropped_fills \
         corrupt_reads disk_errors internal_errors recovering:Boolean memory_resident_bytes \
         decoded_layers_suspended:Boolean rules_rejected:Boolean unrecorded_scans listing_hits listing_misses \
         metastore_hits metastore_misses metastore_events metastore_resets preloads skipped_preloads \
         listing_bytes unplaced_splits preferred_splits overflow_splits shed_splits weight:Double \
         ring_share:Double rules_error:Varchar",
    ),
    (
        SystemTable::Disks,
        "node_id:Varchar directory:Varchar state:Varchar used_bytes max_bytes pending_fill_bytes reads \
         read_latency_micros writes write_latency_micros errors corrupt_reads shed_reads outages",
    ),
    (
        SystemTable::Tables,
        "node_id:Varchar schema_name:Varchar table_name:Varchar page_bytes footer_bytes column_bytes \
         fragment_bytes memory_bytes disk_bytes quota_bytes hit_rate:Double saved_bytes remote_read_bytes \
         rule:Varchar last_decision:Varchar bypassed_bytes:BigintMap",
    ),
    (
        SystemTable::Advice,
        "rank schema_name:Varchar table_name:Varchar advised_window:Varchar bytes expected_hit_rate:Double \
         daily_hit_bytes daily_read_bytes reason:Varchar",
    ),
    (SystemTable::Sizing, "multiple:Double capacity_bytes expected_hit_rate:Double message:Varchar"),
];

fn get_schema(fixture: &Fixture, table: SystemTable) -> SystemTableSchema {
    fixture.catalog.describe(0).system_tables.into_iter().find(|schema| schema.table() == table).unwrap()
}

fn create_request(table: SystemTable) -> SystemTableRequest {
    SystemTableRequest { table: table.into(), ..SystemTableRequest::default() }
}

/// Returns the non-null values of each row by column name.
fn read_rows(fixture: &Fixture, request: &SystemTableRequest) -> Vec<HashMap<String, Kind>> {
    let columns = get_schema(fixture, request.table()).columns;
    let rows = fixture.catalog.read_system_table(request).unwrap().rows;
    assert!(rows.iter().all(|row| row.values.len() == columns.len()));
    (rows.into_iter())
        .map(|row| {
            let values = columns.iter().zip(row.values);
            values.filter_map(|(column, value)| Some((column.name.clone(), value.kind?))).collect()
        })
        .collect()
}

fn to_varchar(text: &str) -> Kind {
    Kind::VarcharValue(text.into())
}

#[test]
fn columns_have_their_released_names_order_and_types() {
    let fixture = Fixture::new("{}");
    for (table, expected) in RELEASED_SCHEMAS {
        let columns: Vec<_> = (get_schema(&fixture, table).columns.iter())
            .map(|column| match column.r#type() {
                ColumnType::Bigint => column.name.clone(),
                column_type => format!("{}:{column_type:?}", column.name),
            })
            .collect();
        assert_eq!(columns.join(" "), expected);
    }
}

#[test]
fn node_row_reports_metrics_and_a_rejected_rules_file() {
    let fixture = Fixture::new(r#"{"node_weights": [{"node": "a", "weight": 2}]}"#);
    let row = read_rows(&fixture, &create_request(SystemTable::Nodes)).remove(0);
    assert_eq!(row["node_id"], to_varchar(LOCAL_NODE_ID));
    assert_eq!(row["memory_max_bytes"], Kind::BigintValue(MEMORY_BYTES as i64));
    assert_eq!(row["memory_resident_bytes"], Kind::BigintValue(12_345));
    assert_eq!(row["weight"], Kind::DoubleValue(2.0));
    assert_eq!(row["rules_rejected"], Kind::BooleanValue(false));
    assert!(!row.contains_key("ring_share") && !row.contains_key("rules_error"));

    fixture.replace_rules("{");
    let request = SystemTableRequest { ring_share: Some(0.25), ..create_request(SystemTable::Nodes) };
    let row = read_rows(&fixture, &request).remove(0);
    assert_eq!(row["ring_share"], Kind::DoubleValue(0.25));
    assert_eq!(row["rules_rejected"], Kind::BooleanValue(true));
    assert!(row.contains_key("rules_error"));
}

#[test]
fn each_directory_has_a_disk_row() {
    let fixture = Fixture::with_config("{}", |config, directory| {
        config.directories = vec![directory.path().join("disk").display().to_string()];
        config.directory_bytes = vec![32 << 20];
    });
    let rows = read_rows(&fixture, &create_request(SystemTable::Disks));
    assert_eq!(rows.len(), 1);
    assert!(matches!(&rows[0]["directory"], Kind::VarcharValue(path) if path.ends_with("/disk")));
    assert_eq!(rows[0]["max_bytes"], Kind::BigintValue(32 << 20));
}

#[test]
fn table_rows_report_bypassed_bytes_of_visible_tables() {
    let fixture = Fixture::new("{}");
    let scan = BeginScanRequest { cache_mode: CacheMode::Off.into(), ..create_scan_request() };
    read_and_publish(&fixture.open_file(create_split_request(&fixture.assign_one_split(&scan))), 10);

    let read_visible_rows = |keys: Option<Vec<u64>>| {
        let visible_tables = keys.map(|keys| TableKeys { keys });
        read_rows(&fixture, &SystemTableRequest { visible_tables, ..create_request(SystemTable::Tables) })
    };
    let rows = read_visible_rows(None);
    assert_eq!(rows[0]["table_name"], to_varchar(TABLE));
    assert_eq!(rows[0]["last_decision"], to_varchar("off_in_session"));
    assert_eq!(
        rows[0]["bypassed_bytes"],
        Kind::BigintMapValue([("off_in_session", 10)].into_iter().collect())
    );
    assert!(!rows[0].contains_key("quota_bytes"));
    assert_eq!(read_visible_rows(Some(vec![TableKey::new(SCHEMA, TABLE).0])), rows);
    assert_eq!(read_visible_rows(Some(vec![])), []);
}

#[test]
fn advisor_tables_have_only_a_message_until_a_cacheable_scan_of_a_user_is_recorded() {
    let fixture = Fixture::new(r#"{"rules": [{"table": "secret", "cache": false}]}"#);
    for unrecorded_scan in [
        BeginScanRequest { user: None, ..create_scan_request() },
        BeginScanRequest { table: "secret".into(), ..create_scan_request() },
        BeginScanRequest { access_mode: AccessMode::SecretKey.into(), ..create_scan_request() },
    ] {
        fixture.assign_one_split(&unrecorded_scan);
    }
    for (table, column) in [(SystemTable::Advice, "reason"), (SystemTable::Sizing, "message")] {
        let expected = HashMap::from([(column.to_owned(), to_varchar("No scans have been recorded"))]);
        assert_eq!(read_rows(&fixture, &create_request(table)), [expected]);
    }

    fixture.assign_one_split(&create_scan_request());
    let advice = read_rows(&fixture, &create_request(SystemTable::Advice));
    assert_eq!(advice.last().unwrap()["rank"], Kind::BigintValue(1));
    assert_eq!(advice.last().unwrap()["table_name"], to_varchar(TABLE));
    let hidden = SystemTableRequest {
        visible_tables: Some(TableKeys::default()),
        ..create_request(SystemTable::Advice)
    };
    assert!(read_rows(&fixture, &hidden).iter().all(|row| !row.contains_key("table_name")));
    let sizing = SystemTableRequest { capacity: Some("1GB".into()), ..create_request(SystemTable::Sizing) };
    assert!(
        read_rows(&fixture, &sizing)
            .iter()
            .any(|row| row.get("capacity_bytes") == Some(&Kind::BigintValue(1 << 30)))
    );
}

#[test]
fn invalid_argument_of_an_advisor_table_is_named() {
    let fixture = Fixture::new("{}");
    let get_error = |request| fixture.catalog.read_system_table(&request).unwrap_err().to_string();
    let advice = create_request(SystemTable::Advice);
    let capacity_error = get_error(SystemTableRequest { capacity: Some("big".into()), ..advice.clone() });
    assert!(capacity_error.starts_with(r#"Invalid capacity: "big" is not a size"#), "{capacity_error}");
    assert!(
        get_error(SystemTableRequest { scorer: Some("best".into()), ..advice })
            .starts_with("Invalid scorer: ")
    );
}
