//! The arguments that select an access history and configure the planner.

use std::path::{Path, PathBuf};
use std::time::Duration;

use nearside_advisor::{ClusterProfile, HeatThreshold, History, Planner, Scorer};
use nearside_policy::{DataSize, RulesFile};

use crate::output::{Result, print_error};

#[derive(clap::Args)]
pub(super) struct HistoryArgs {
    /// A catalog's history directory: history/CATALOG in the coordinator's nearside.state-directory.
    history: PathBuf,
    /// The total cache capacity of all workers, such as 20TB. The default is the value in the history.
    #[arg(long, value_name = "SIZE")]
    capacity: Option<DataSize>,
    #[command(flatten)]
    pub(super) planner_args: PlannerArgs,
}

#[derive(clap::Args)]
pub(super) struct PlannerArgs {
    /// The scorer that computes the value of caching a table: time-saved, heat or reach.
    #[arg(long, value_name = "NAME", default_value_t)]
    scorer: Scorer,
    /// The number of accesses per day at which the heat scorer considers a partition hot.
    #[arg(long, value_name = "COUNT", default_value_t)]
    heat_threshold: HeatThreshold,
    /// The value of fs.cache.ttl. By default, entries do not expire.
    #[arg(long, value_name = "DURATION")]
    #[arg(value_parser = |text: &str| humantime::parse_duration(&text.to_lowercase()))]
    ttl: Option<Duration>,
    /// A rules file whose rules take precedence over the advice.
    #[arg(long = "rules", value_name = "FILE")]
    pub(super) rules_path: Option<PathBuf>,
}

impl HistoryArgs {
    /// Loads the history, and creates a planner for it from the `--rules` file.
    pub(super) fn load_inputs(&self) -> Result<(History, Planner)> {
        self.load_inputs_with_rules(&self.planner_args.open_rules_file()?)
    }

    pub(super) fn load_inputs_with_rules(&self, rules_file: &RulesFile) -> Result<(History, Planner)> {
        let history = load_history(&self.history)?;
        let capacity_bytes = self.capacity.map_or(0, |size| size.0);
        let cluster = ClusterProfile { capacity_bytes, remote_cost: None }.or(history.cluster());
        if cluster.capacity_bytes == 0 {
            return Err(format!(
                "The history in {:?} has no cache capacity. Specify --capacity.",
                self.history
            )
            .into());
        }
        Ok((history, self.planner_args.create_planner(cluster, rules_file)))
    }
}

impl PlannerArgs {
    /// Opens the `--rules` file. Without that option, returns empty rules.
    pub(super) fn open_rules_file(&self) -> Result<RulesFile> {
        Ok(self.rules_path.as_deref().map(RulesFile::open).transpose()?.unwrap_or_default())
    }

    pub(super) fn create_planner(&self, cluster: ClusterProfile, rules_file: &RulesFile) -> Planner {
        Planner {
            cluster,
            scorer: self.scorer,
            heat_threshold: self.heat_threshold,
            ttl: self.ttl.unwrap_or(Duration::MAX),
            rules: rules_file.rules(),
        }
    }
}

/// Loads the history in `directory` and prints its warnings. Returns an error if it has no scans.
pub(super) fn load_history(directory: &Path) -> Result<History> {
    let history = History::load(directory, None);
    history.warnings().iter().for_each(print_error);
    if history.scan_count() == 0 {
        let hint = "Specify history/CATALOG in the coordinator's nearside.state-directory.";
        return Err(format!("There are no scans in {directory:?}. {hint}").into());
    }
    Ok(history)
}
