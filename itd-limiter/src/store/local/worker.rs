//! Runs blocking jobs one after another, on at most one of tokio's blocking threads.
//!
//! Jobs that each took a thread and then a lock would fill the pool while the first is stuck, and
//! with it stop the program's files, name lookups and standard streams.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;

use crate::lock;

type Job<S> = Box<dyn FnOnce(&mut S) + Send>;

pub(super) struct Worker<S>(Mutex<Backlog<S>>);

struct Backlog<S> {
    /// What the jobs work on. It is away while a thread runs them.
    state: Option<S>,
    jobs: VecDeque<Job<S>>,
}

/// A thread's hold on the state, which goes back even if the runtime ends before the thread begins.
struct Borrowed<S> {
    worker: Arc<Worker<S>>,
    state: Option<S>,
}

impl<S: Send + 'static> Worker<S> {
    pub(super) fn new(state: S) -> Self {
        Self(Mutex::new(Backlog { state: Some(state), jobs: VecDeque::new() }))
    }

    /// A job that has not begun when this is dropped is skipped. Fails if the runtime is ending.
    pub(super) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&mut S) -> T + Send + 'static,
    ) -> Option<T> {
        let (done, result) = oneshot::channel();
        let state = {
            let mut backlog = lock(&self.0);
            backlog.jobs.push_back(Box::new(move |state| {
                if !done.is_closed() {
                    _ = done.send(job(state));
                }
            }));
            backlog.state.take()
        };
        if state.is_some() {
            let borrowed = Borrowed { worker: self.clone(), state };
            tokio::task::spawn_blocking(move || borrowed.work());
        }
        result.await.ok()
    }
}

impl<S> Borrowed<S> {
    fn work(mut self) {
        while let Some(state) = &mut self.state {
            let mut backlog = lock(&self.worker.0);
            match backlog.jobs.pop_front() {
                Some(job) => {
                    drop(backlog);
                    job(state);
                }
                None => backlog.state = self.state.take(),
            }
        }
    }
}

impl<S> Drop for Borrowed<S> {
    fn drop(&mut self) {
        if let Some(state) = self.state.take() {
            *lock(&self.worker.0) = Backlog { state: Some(state), jobs: VecDeque::new() };
        }
    }
}
