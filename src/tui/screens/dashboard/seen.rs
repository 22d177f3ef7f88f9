//! Decides when the user has seen the result of an agent that is done.
//!
//! The cursor may rest on a row all night, or pass over it in an instant. So a result counts as
//! seen only when the user acts after it has been in the preview for a moment.

use std::time::{Duration, Instant};

use super::{Context, Entry};
use crate::operations::session::mark_seen;
use crate::status::activity::ActivityState;

const MIN_VIEW_DURATION: Duration = Duration::from_secs(1);

/// The entry in the preview, while its result is unseen.
#[derive(Default)]
pub struct SeenTracker {
    viewed: Option<ViewedEntry>,
}

struct ViewedEntry {
    entry: Entry,
    shown_at: Instant,
}

impl SeenTracker {
    /// Records that the preview shows `entry`, and marks an entry that the user has left as seen.
    pub fn observe_entry(&mut self, entry: Option<&Entry>, context: &Context) {
        let key = entry.map(Entry::get_key);
        if let Some(left) = self
            .viewed
            .take_if(|viewed| Some(viewed.entry.get_key()) != key)
            && left.shown_at.elapsed() >= MIN_VIEW_DURATION
        {
            spawn_mark_seen(&left.entry, context);
        }

        match entry {
            Some(entry) if is_unseen(entry) => {
                self.viewed.get_or_insert_with(|| ViewedEntry {
                    entry: entry.clone(),
                    shown_at: Instant::now(),
                });
            }
            _ => self.viewed = None,
        }
    }
}

/// Marks the result of `entry` as seen, unless it has been.
pub fn spawn_mark_seen(entry: &Entry, context: &Context) {
    if !is_unseen(entry) {
        return;
    }
    let session = entry.get_session().cloned();
    let run = entry.get_run().cloned();
    context
        .for_repository(&entry.repo_id)
        .spawn_operation_without_refresh(move |job, _| {
            mark_seen(&job.repo, session.as_ref(), run.as_ref())
        });
}

fn is_unseen(entry: &Entry) -> bool {
    // A session's turn may also have failed.
    entry.get_session().is_some_and(|session| session.is_unseen)
        || entry.get_state() == Some(ActivityState::Done)
}
