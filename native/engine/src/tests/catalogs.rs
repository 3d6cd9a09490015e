//! Opening and closing catalogs, and the files of Hadoop clients.

use nearside_advisor::{History, get_history_directory};
use nearside_policy::Decision;
use tempfile::TempDir;

use super::fixture::*;
use crate::protocol::{AdvisorConfig, CatalogConfig};
use crate::{EngineError, PathFile};

#[test]
fn invalid_advisor_setting_is_named() {
    let directory = TempDir::new().unwrap();
    let cases = [
        (AdvisorConfig { scorer: Some("best".into()), ..Default::default() }, "nearside.advisor-scorer"),
        (AdvisorConfig { capacity_bytes: Some(0), ..Default::default() }, "nearside.advisor-capacity"),
        (
            AdvisorConfig { heat_threshold: Some(0.0), ..Default::default() },
            "nearside.advisor-heat-threshold",
        ),
    ];
    for (advisor, property) in cases {
        let config = CatalogConfig { advisor: Some(advisor), ..create_config(&directory, "{}") };
        let error = create_factory().open_catalog(&config).err().expect(property);
        assert!(error.to_string().starts_with(&format!("Invalid {property}: ")), "{error}");
    }
}

#[test]
fn only_a_coordinator_has_an_advisor() {
    let has_advisor = |configure: fn(&mut CatalogConfig, &TempDir)| {
        Fixture::with_config("{}", configure).catalog.describe(0).has_advisor
    };
    assert!(has_advisor(|_, _| {}));
    assert!(!has_advisor(|config, _| config.state_directory = None));
    assert!(!has_advisor(|config, _| config.process_count = Some(1)));
}

#[test]
fn closing_saves_the_access_history() {
    let state_directory = TempDir::new().unwrap();
    let fixture = Fixture::with_config("{}", |config, _| {
        config.state_directory = Some(state_directory.path().display().to_string());
    });
    fixture.assign_one_split(&create_scan_request());
    drop(fixture);

    let history_directory = get_history_directory(state_directory.path(), "lake");
    assert!(History::load(&history_directory, None).start_time().0 > 0);
}

#[test]
fn file_counters_have_the_names_of_the_first_metrics() {
    let fixture = Fixture::new("{}");
    let counter_names = fixture.catalog.describe(0).file_counter_names;
    let file = fixture.open_file(Default::default());
    assert_eq!(counter_names.len(), file.counters().len());
    let metrics = fixture.catalog.get_statistics().counters;
    assert!(counter_names.iter().zip(&metrics).all(|(name, metric)| *name == metric.name));
}

#[test]
fn hadoop_client_caches_paths_by_rule_and_has_no_engine_metrics() {
    let rules = r#"{"rules": [{"path": "s3a://lake/secret", "cache": false}]}"#;
    let fixture = Fixture::with_config(rules, |config, _| config.process_count = Some(1));
    let open_path = |uri: &str| {
        let file =
            PathFile { uri: uri.into(), length: FILE_BYTES, content_id: "etag".into(), ..Default::default() };
        fixture.catalog.open_path(file)
    };
    assert_eq!(open_path("s3a://lake/secret/0").decision(), Decision::Excluded);
    assert_eq!(read_and_publish(&open_path("s3a://lake/public/0"), 10), 10);
    assert_eq!(read_and_publish(&open_path("s3a://lake/public/0"), 10), 0);

    assert_eq!(fixture.catalog.get_statistics().counters.last().unwrap().name, "unrecorded_scans");
    assert!(matches!(fixture.catalog.get_metadata(), Err(EngineError::MissingComponent(_))));
}
