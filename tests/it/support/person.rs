//! The side of a client that hears from the server in the middle of a call.

use std::sync::{Arc, Mutex};

use rmcp::{ClientHandler, RoleClient, model::ProgressNotificationParam, service::NotificationContext};

#[derive(Clone, Default)]
pub struct Person {
    progress: Arc<Mutex<Vec<f64>>>,
}

impl Person {
    pub fn progress(&self) -> Vec<f64> {
        self.progress.lock().unwrap().clone()
    }
}

impl ClientHandler for Person {
    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.progress.lock().unwrap().push(report.progress);
    }
}
