//! Runs changes to the store in shared transactions, so that many writes cost one sync of the disk.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use sqlx::{Any, AnyConnection, AnyPool, Transaction, query};
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    time::Instant,
};

use super::{clock::now, files::Files};

/// How long one transaction may take.
pub const PATIENCE: Duration = Duration::from_secs(10);
const MAX_BATCH: usize = 128;
const PRUNE_EVERY: Duration = Duration::from_secs(60);
const PRUNE: [&str; 3] = [
    "DELETE FROM strait_writes WHERE expires < $1",
    "DELETE FROM strait_approvals WHERE expires < $1",
    "DELETE FROM strait_claim_sets WHERE expires < $1",
];

/// Gives a change's caller its value, once the transaction is on disk.
type Acknowledge = Box<dyn FnOnce() + Send>;
type Work = Box<dyn for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, sqlx::Result<Acknowledge>> + Send>;

/// One caller's part of a transaction.
struct Job {
    lock: i64,
    work: Work,
}

/// The queue of changes. The bound on calls in flight bounds it too.
pub struct Batches(mpsc::UnboundedSender<Job>);

struct Worker {
    pool: AnyPool,
    is_sqlite: bool,
    files: Files,
    queue: Mutex<mpsc::UnboundedReceiver<Job>>,
}

impl Batches {
    pub fn start(pool: &AnyPool, is_sqlite: bool, files: Files) -> Self {
        let (sender, queue) = mpsc::unbounded_channel();
        let worker = Arc::new(Worker { pool: pool.clone(), is_sqlite, files, queue: Mutex::new(queue) });
        // SQLite has one writer at a time.
        let transactions_at_once = if is_sqlite { 1 } else { 4 };
        for _ in 0..transactions_at_once {
            tokio::spawn(worker.clone().work());
        }
        Self(sender)
    }

    /// No other change with the same `lock`, which is a hash, runs meanwhile in any process.
    pub async fn run<T, F>(&self, lock: &str, change: F) -> sqlx::Result<T>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, sqlx::Result<T>> + Send + 'static,
    {
        let (sender, value) = oneshot::channel();
        let lock = lock.get(..15).and_then(|start| i64::from_str_radix(start, 16).ok()).unwrap_or(0);
        let work: Work = Box::new(|connection| {
            Box::pin(async {
                let value = change(connection).await?;
                Ok(Box::new(|| drop(sender.send(value))) as Acknowledge)
            })
        });
        let _ = self.0.send(Job { lock, work });
        value.await.map_err(|_| sqlx::Error::Protocol("the transaction failed".into()))
    }
}

/// Locks are taken in order, so that two servers never wait for each other.
pub async fn begin(pool: &AnyPool, is_sqlite: bool, mut locks: Vec<i64>) -> sqlx::Result<Transaction<'static, Any>> {
    if is_sqlite {
        return pool.begin_with("BEGIN IMMEDIATE").await;
    }
    let mut transaction = pool.begin().await?;
    locks.sort_unstable();
    locks.dedup();
    let locks = locks.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
    query("SELECT count(pg_advisory_xact_lock(CAST(lock AS BIGINT))) FROM unnest(string_to_array($1, ',')) AS lock")
        .bind(locks)
        .execute(&mut *transaction)
        .await?;
    Ok(transaction)
}

impl Worker {
    /// Commits whatever is waiting, again and again, until the store is closed.
    async fn work(self: Arc<Self>) {
        let mut next_pruning = Instant::now();
        loop {
            let mut batch = Vec::new();
            if self.queue.lock().await.recv_many(&mut batch, MAX_BATCH).await == 0 {
                return;
            }
            let round = async {
                self.commit(batch).await?;
                if Instant::now() >= next_pruning {
                    next_pruning = Instant::now() + PRUNE_EVERY;
                    self.prune().await?;
                }
                Ok(())
            };
            if let Err(cause) = tokio::time::timeout(PATIENCE, round).await.unwrap_or(Err(sqlx::Error::PoolTimedOut)) {
                tracing::error!(%cause, "the store failed");
            }
        }
    }

    async fn commit(&self, batch: Vec<Job>) -> sqlx::Result<()> {
        self.files.check()?;
        let locks = batch.iter().map(|job| job.lock).collect();
        let mut transaction = begin(&self.pool, self.is_sqlite, locks).await?;
        let mut acknowledgements = Vec::new();
        for job in batch {
            acknowledgements.push((job.work)(&mut transaction).await?);
        }
        transaction.commit().await?;
        // Again, because a claim counts only if it is in the files that other processes open.
        self.files.check()?;
        for acknowledge in acknowledgements {
            acknowledge();
        }
        Ok(())
    }

    async fn prune(&self) -> sqlx::Result<()> {
        for statement in PRUNE {
            query(statement).bind(now()).execute(&self.pool).await?;
        }
        Ok(())
    }
}
