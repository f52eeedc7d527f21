//! Records how each write ended. If the store is locked or down, this goes on trying after the call has been answered.

use std::{sync::Arc, time::Duration};

use sqlx::{AnyConnection, query};
use tokio::{
    runtime::Handle,
    sync::oneshot,
    time::{Instant, sleep, timeout},
};
use tokio_util::task::TaskTracker;

use super::{batch::Batches, clock::now, database::PATIENCE, spending, task_record::TaskRecord, tasks};

/// After this an end is given up. Its write then stays unknown, which is the safe side.
const TRY_FOR: Duration = Duration::from_secs(3600);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Bounds memory while every claim fails. It is above the most calls that a selection can have in flight.
const MAX_WAITING: usize = 100_000;

pub enum Ending {
    Done {
        result: String,
        /// False if the client has cancelled or left, and so will not see the result.
        is_given: bool,
    },
    /// Corrects `Done`: the client cancelled or left while that was being recorded.
    NotGiven,
    Unknown,
    /// It surely did not happen.
    Freed,
    /// A task stands here until its call is repeated.
    Paused {
        runner: String,
        record: Box<TaskRecord>,
    },
}

/// The ends that are yet to be recorded.
pub struct Endings {
    batches: Batches,
    waiting: TaskTracker,
    runtime: Handle,
}

impl Endings {
    pub fn new(batches: Batches) -> Self {
        let waiting = TaskTracker::new();
        waiting.close();
        Self { batches, waiting, runtime: Handle::current() }
    }

    /// Starts to record an end. What this returns is ready once the first try is over, and need not be awaited.
    pub fn record(&self, lock: String, id: String, ending: Ending) -> oneshot::Receiver<()> {
        let (first_try, is_over) = oneshot::channel();
        if self.waiting.len() < MAX_WAITING {
            self.waiting.spawn_on(keep_trying(self.batches.clone(), lock, id, ending, first_try), &self.runtime);
        } else {
            report_loss(&id);
        }
        is_over
    }

    pub async fn wait(&self) {
        if timeout(PATIENCE, self.waiting.wait()).await.is_err() {
            let writes = self.waiting.len();
            tracing::error!(writes, "the ends of some writes could not be recorded; see `strait ledger --unknown`");
        }
    }
}

async fn keep_trying(batches: Batches, lock: String, id: String, ending: Ending, first_try: oneshot::Sender<()>) {
    let ending = Arc::new(ending);
    let try_once = || {
        let (id, ending) = (id.clone(), ending.clone());
        batches.run(&lock, |connection| Box::pin(finish(connection, id, ending)))
    };
    let mut outcome = try_once().await;
    drop(first_try);

    let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
    while outcome.is_err() {
        if started.elapsed() > TRY_FOR {
            return report_loss(&id);
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
        outcome = try_once().await;
    }
}

fn report_loss(write_id: &str) {
    tracing::error!(write_id, "the write's end could not be recorded, so a repeat will find it unknown");
}

/// It does no harm to run this twice, as when a commit was made and its answer was lost.
async fn finish(connection: &mut AnyConnection, id: String, ending: Arc<Ending>) -> sqlx::Result<()> {
    const DONE: &str = "
        UPDATE strait_writes SET state = 'done', result = $2, given = $3, window_start = $4 - created,
            ended = (SELECT MAX(ended) + 1 FROM strait_writes)
        WHERE id = $1 AND state = 'running'";
    const NOT_GIVEN: &str = "UPDATE strait_writes SET given = 0 WHERE id = $1 AND state = 'done'";
    const UNKNOWN: &str = "UPDATE strait_writes SET state = 'unknown' WHERE id = $1 AND state = 'running'";
    const FREED: &str = "DELETE FROM strait_writes WHERE id = $1 RETURNING *";
    match &*ending {
        Ending::Done { result, is_given } => {
            query(DONE).bind(id).bind(result).bind(i64::from(*is_given)).bind(now()).execute(connection).await?;
        }
        Ending::NotGiven => {
            query(NOT_GIVEN).bind(id).execute(connection).await?;
        }
        Ending::Unknown => {
            query(UNKNOWN).bind(id).execute(connection).await?;
        }
        Ending::Paused { runner, record } => tasks::pause(connection, &id, runner, record).await?,
        Ending::Freed => {
            for deleted in query(FREED).bind(id).fetch_all(&mut *connection).await? {
                spending::give_back(connection, deleted).await?;
            }
        }
    }
    Ok(())
}
