//! `invalidate`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nearside_cache::{FileContext, Node, Settings};

use crate::process::run_nearside;

fn run_invalidate(prefix: &str, directory: &Path) -> (i32, String) {
    run_nearside(|command| command.args(["invalidate", prefix]).arg(directory)).into_code_and_text()
}

#[test]
fn running_client_gets_a_new_epoch_only_under_the_prefix() {
    let directory = tempfile::tempdir().unwrap();
    let (state_directory, ttl) = (Some(directory.path().into()), Duration::from_hours(1));
    let cache = Node::default().open_cache(&Settings {
        state_directory,
        ttl,
        process_count: Some(1),
        ..Settings::default()
    });
    let cache = cache.unwrap();
    let get_epochs = || {
        let create_context = |uri: &str| FileContext { uri: uri.into(), ..FileContext::default() };
        ["s3a://lake/a/1", "s3a://lake/b/1"]
            .map(|uri| cache.apply_path_policy(Arc::default(), create_context(uri)).epoch)
    };
    let initial_epochs = get_epochs();

    let (exit_code, text) = run_invalidate("S3A://lake/a/", directory.path());

    assert_eq!((exit_code, &*text), (0, "Invalidated s3a://lake/a on this host\n"));
    assert!(get_epochs()[0] > initial_epochs[0] && get_epochs()[1] == initial_epochs[1]);
}

#[test]
fn invalid_prefix_or_directory_is_an_error() {
    let empty_directory = tempfile::tempdir().unwrap();
    let (exit_code, text) = run_invalidate("/a", empty_directory.path());
    assert!(exit_code == 1 && text.contains("no Hadoop client"), "{text}");
    let (exit_code, text) = run_invalidate("a", empty_directory.path());
    assert!(exit_code == 2 && text.contains("must be absolute, such as hdfs://"), "{text}");
}
