//! How a waiting thread follows long work, and stops it.

use crate::error::{Error, Result};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub struct Watch {
    stopped: AtomicBool,
    planned: AtomicUsize,
    done: AtomicUsize,
}

impl Watch {
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub fn plan(&self, steps: usize) {
        self.planned.fetch_add(steps, Relaxed);
    }

    pub fn advance(&self, steps: usize) {
        self.done.fetch_add(steps, Relaxed);
    }

    pub fn share_done(&self) -> f64 {
        self.done.load(Relaxed) as f64 / self.planned.load(Relaxed).max(1) as f64
    }
}
