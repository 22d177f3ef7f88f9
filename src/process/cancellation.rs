//! Cooperative cancellation of one operation.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::signals::{self, Waker};

/// The error of an operation that was cancelled.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("interrupted")]
pub struct Cancelled;

/// A flag that asks one operation to stop. Clones share the flag.
///
/// A new token ignores signals, so Ctrl-C for a foreground program does not cancel the operations
/// that run beside it.
#[derive(Clone, Debug, Default)]
pub struct CancellationToken {
    state: Arc<TokenState>,
}

#[derive(Debug, Default)]
struct TokenState {
    is_cancelled: AtomicBool,
    follows_signals: AtomicBool,
    /// The wakers of the pollers that wait for this token.
    wakers: Mutex<Vec<Weak<Waker>>>,
}

impl CancellationToken {
    /// Returns a token for the operation that owns the terminal.
    pub fn from_signals() -> Self {
        let token = Self::default();
        token.follow_signals();
        token
    }

    /// Makes Ctrl-C and termination signals cancel this token, once their handlers are installed.
    pub fn follow_signals(&self) {
        self.state.follows_signals.store(true, Ordering::SeqCst);
    }

    /// Asks the operation to stop at its next check.
    pub fn cancel(&self) {
        self.state.is_cancelled.store(true, Ordering::SeqCst);
        for waker in self.lock_wakers().iter().filter_map(Weak::upgrade) {
            waker.wake();
        }
    }

    /// Returns true if the operation should stop.
    pub fn is_cancelled(&self) -> bool {
        if self.state.is_cancelled.load(Ordering::SeqCst) {
            return true;
        }
        self.state.follows_signals.load(Ordering::SeqCst) && signals::is_interrupted()
    }

    /// Returns an error if the operation should stop.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.is_cancelled() {
            return Err(Cancelled);
        }
        Ok(())
    }

    /// Makes [`cancel`](Self::cancel) call `waker`, for as long as `waker` exists.
    pub(super) fn add_waker(&self, waker: &Arc<Waker>) {
        let mut wakers = self.lock_wakers();
        wakers.retain(|waker| waker.strong_count() > 0);
        wakers.push(Arc::downgrade(waker));
    }

    fn lock_wakers(&self) -> MutexGuard<'_, Vec<Weak<Waker>>> {
        let wakers = &self.state.wakers;
        wakers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancel_affects_clones_only() {
        let token = CancellationToken::default();
        let clone = token.clone();
        let other = CancellationToken::default();

        token.cancel();

        assert_eq!(clone.check(), Err(Cancelled));
        assert_eq!(other.check(), Ok(()));
    }
}
