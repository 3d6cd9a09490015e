//! The columns and rows of the system tables and table functions.
//!
//! Users' queries depend on the names, the order and the types of these columns.

mod columns;

use std::collections::HashSet;

use nearside_advisor::{AdviceRow, CurvePoint, PlannerOverrides, Report};
use nearside_cache::{DiskReport, TableReport};
use nearside_common::TableKey;
use nearside_policy::DataSize;

use self::columns::Columns;
use crate::protocol::system_table_rows::Row;
use crate::protocol::{Counters, SystemTable, SystemTableRequest, SystemTableRows, SystemTableSchema};
use crate::statistics::Metric;
use crate::{Catalog, EngineError};

/// The one row that a node has in `cache_nodes`.
struct NodeReport {
    metrics: Vec<Metric>,
    weight: Option<f64>,
    ring_share: Option<f64>,
    rules_error: Option<String>,
}

impl Catalog {
    /// Returns this node's rows. The advisor's tables can take seconds.
    pub fn read_system_table(&self, request: &SystemTableRequest) -> Result<SystemTableRows, EngineError> {
        let visible_tables: Option<HashSet<_>> =
            request.visible_tables.as_ref().map(|tables| tables.keys.iter().copied().collect());
        let is_visible = |table: TableKey| visible_tables.as_ref().is_none_or(|keys| keys.contains(&table.0));
        let (node_id, budget) = (&self.node_id, self.cache.memory());
        let rows = match request.table() {
            SystemTable::Nodes => {
                let report = self.collect_node_report(request.ring_share);
                define_node_columns(node_id, &report.metrics).to_rows(&[report])
            }
            SystemTable::Disks => define_disk_columns(node_id).to_rows(&self.cache.collect_disk_reports()),
            SystemTable::Tables => define_table_columns(node_id)
                .to_rows(&self.cache.collect_table_reports(&self.rules(), is_visible)),
            SystemTable::Advice => {
                let overrides = parse_overrides(request)?;
                let report =
                    self.get_advisor()?.create_advice_report(overrides, is_visible, self.rules(), budget);
                to_report_rows(&define_advice_columns(), report)
            }
            SystemTable::Sizing => {
                let overrides = parse_overrides(request)?;
                let report = self.get_advisor()?.create_sizing_report(overrides, self.rules(), budget);
                to_report_rows(&define_sizing_columns(), report)
            }
        };
        Ok(SystemTableRows { rows })
    }

    pub(crate) fn describe_system_tables(&self) -> Vec<SystemTableSchema> {
        vec![
            define_node_columns(&self.node_id, &self.collect_metrics()).to_schema(SystemTable::Nodes),
            define_disk_columns(&self.node_id).to_schema(SystemTable::Disks),
            define_table_columns(&self.node_id).to_schema(SystemTable::Tables),
            define_advice_columns().to_schema(SystemTable::Advice),
            define_sizing_columns().to_schema(SystemTable::Sizing),
        ]
    }

    fn collect_node_report(&self, ring_share: Option<f64>) -> NodeReport {
        NodeReport {
            metrics: self.collect_metrics(),
            weight: self.placement.as_ref().map(|placement| placement.get_checker(self.rules()).weight()),
            ring_share,
            rules_error: self.rules_file.error().map(|error| error.to_string()),
        }
    }
}

fn define_node_columns<'a>(node_id: &'a str, metrics: &[Metric]) -> Columns<'a, NodeReport> {
    let mut columns = Columns::<NodeReport>::with_node_id(node_id);
    for (index, metric) in metrics.iter().enumerate() {
        columns = if metric.is_flag {
            columns.with_column(metric.name, move |node| node.metrics[index].value > 0)
        } else {
            columns.with_column(metric.name, move |node| node.metrics[index].value)
        };
    }
    columns
        .with_column("weight", |node| node.weight)
        .with_column("ring_share", |node| node.ring_share)
        .with_column("rules_error", |node| node.rules_error.clone())
}

fn define_disk_columns(node_id: &str) -> Columns<'_, DiskReport> {
    Columns::<DiskReport>::with_node_id(node_id)
        .with_column("directory", |disk| disk.directory.display().to_string())
        .with_column("state", |disk| disk.state.clone())
        .with_column("used_bytes", |disk| disk.used_bytes)
        .with_column("max_bytes", |disk| disk.max_bytes)
        .with_column("pending_fill_bytes", |disk| disk.pending_fill_bytes)
        .with_column("reads", |disk| disk.reads)
        .with_column("read_latency_micros", |disk| disk.read_latency_micros)
        .with_column("writes", |disk| disk.writes)
        .with_column("write_latency_micros", |disk| disk.write_latency_micros)
        .with_column("errors", |disk| disk.errors)
        .with_column("corrupt_reads", |disk| disk.corrupt_reads)
        .with_column("shed_reads", |disk| disk.shed_reads)
        .with_column("outages", |disk| disk.outages)
}

fn define_table_columns(node_id: &str) -> Columns<'_, TableReport> {
    Columns::<TableReport>::with_node_id(node_id)
        .with_column("schema_name", |table| table.schema_name.clone())
        .with_column("table_name", |table| table.table_name.clone())
        .with_column("page_bytes", |table| table.page_bytes)
        .with_column("footer_bytes", |table| table.footer_bytes)
        .with_column("column_bytes", |table| table.column_bytes)
        .with_column("fragment_bytes", |table| table.fragment_bytes)
        .with_column("memory_bytes", |table| table.memory_bytes)
        .with_column("disk_bytes", |table| table.disk_bytes)
        .with_column("quota_bytes", |table| table.quota_bytes)
        .with_column("hit_rate", |table| table.hit_rate)
        .with_column("saved_bytes", |table| table.saved_bytes)
        .with_column("remote_read_bytes", |table| table.remote_read_bytes)
        .with_column("rule", |table| table.rule.clone())
        .with_column("last_decision", |table| table.last_decision.map(|decision| decision.name().to_owned()))
        .with_column("bypassed_bytes", |table| {
            table
                .bypassed_bytes
                .iter()
                .map(|(decision, bytes)| (decision.name(), *bytes))
                .collect::<Counters>()
        })
}

fn define_advice_columns() -> Columns<'static, AdviceRow> {
    Columns::<AdviceRow>::new()
        .with_column("rank", |advice| advice.rank)
        .with_column("schema_name", |advice| advice.schema_name.clone())
        .with_column("table_name", |advice| advice.table_name.clone())
        .with_column("advised_window", |advice| advice.advised_window.clone())
        .with_column("bytes", |advice| advice.bytes)
        .with_column("expected_hit_rate", |advice| advice.expected_hit_rate)
        .with_column("daily_hit_bytes", |advice| advice.daily_hit_bytes)
        .with_column("daily_read_bytes", |advice| advice.daily_read_bytes)
        .with_column("reason", |advice| advice.reason.clone())
}

fn define_sizing_columns() -> Columns<'static, CurvePoint> {
    Columns::<CurvePoint>::new()
        .with_column("multiple", |point| point.multiple)
        .with_column("capacity_bytes", |point| point.capacity_bytes)
        .with_column("expected_hit_rate", |point| point.hit_rate)
        .with_column("message", |_| None::<String>)
}

/// Returns a row for each message of an advisor's report, followed by its data rows.
fn to_report_rows<R>(columns: &Columns<'_, R>, report: Report<R>) -> Vec<Row> {
    let message_rows = report.messages.into_iter().map(|message| columns.to_message_row(message));
    message_rows.chain(columns.to_rows(&report.rows)).collect()
}

fn parse_overrides(request: &SystemTableRequest) -> Result<PlannerOverrides, EngineError> {
    let scorer = (request.scorer.as_deref().map(str::parse).transpose())
        .map_err(|cause| EngineError::invalid_argument("scorer", cause))?;
    let capacity = (request.capacity.as_deref().map(str::parse::<DataSize>).transpose())
        .map_err(|cause| EngineError::invalid_argument("capacity", cause))?;
    Ok(PlannerOverrides { scorer, capacity_bytes: capacity.map(|size| size.0) })
}
