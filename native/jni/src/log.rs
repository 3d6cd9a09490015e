//! Queues log events until a Java thread forwards them to the engine's log.

use std::collections::VecDeque;
use std::io;
use std::sync::Once;
use std::time::Duration;

use nearside_engine::protocol::LogRecord;
use nearside_engine::protocol::log_record::Level;
use parking_lot::{Condvar, Mutex};
use tracing_subscriber::fmt::MakeWriter;

/// Events are discarded while the queue has this many records, so logging never blocks and its memory
/// is bounded.
const MAX_QUEUE_LENGTH: usize = 1024;

static QUEUE: Mutex<VecDeque<LogRecord>> = Mutex::new(VecDeque::new());
static QUEUE_NOT_EMPTY: Condvar = Condvar::new();

/// Directs `tracing` events and panic messages to the queue. Later calls do nothing.
pub(crate) fn install_subscriber() {
    static INSTALLATION: Once = Once::new();
    INSTALLATION.call_once(|| {
        let subscriber = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
        subscriber.with_writer(RecordWriterFactory).init();
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    });
}

/// Removes the oldest record, and waits up to `timeout` if the queue is empty.
pub(crate) fn poll_record(timeout: Duration) -> Option<LogRecord> {
    let mut queue = QUEUE.lock();
    QUEUE_NOT_EMPTY.wait_while_for(&mut queue, |queue| queue.is_empty(), timeout);
    queue.pop_front()
}

struct RecordWriterFactory;

impl MakeWriter<'_> for RecordWriterFactory {
    type Writer = RecordWriter;

    fn make_writer(&self) -> RecordWriter {
        RecordWriter(Level::Info)
    }

    fn make_writer_for(&self, event: &tracing::Metadata<'_>) -> RecordWriter {
        RecordWriter(match *event.level() {
            tracing::Level::ERROR => Level::Error,
            tracing::Level::WARN => Level::Warning,
            _ => Level::Info,
        })
    }
}

/// Queues one record for each call of `write`. The subscriber writes each event in a single call.
struct RecordWriter(Level);

impl io::Write for RecordWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut queue = QUEUE.lock();
        if queue.len() < MAX_QUEUE_LENGTH {
            let message = String::from_utf8_lossy(bytes).trim().to_owned();
            queue.push_back(LogRecord { level: self.0.into(), message });
            QUEUE_NOT_EMPTY.notify_one();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
