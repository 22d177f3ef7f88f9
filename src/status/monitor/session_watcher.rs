//! Detects changes of the background sessions of all repositories.
//!
//! A record is parsed again only if one of its session's files, or the lock of its host, changes.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant, SystemTime};

use super::SharedUpdate;
use super::polling_thread::PolledSource;
use crate::sessions::{Session, SessionManager};
use crate::status::SessionSnapshot;

/// How often each host's lock is checked. A host that is killed changes no file.
const LIVENESS_INTERVAL: Duration = Duration::from_millis(900);
/// File times are coarse, so a change within this time of the previous one may not alter them.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(1);
/// The extensions of the files of a session whose content is never read.
const IGNORED_EXTENSIONS: [&str; 3] = ["host", "sock", "lock"];

/// The inode number and modification time of each file of a session, by extension.
type FileStamps = BTreeMap<String, (u64, Option<SystemTime>)>;

struct CachedSession {
    stamps: FileStamps,
    session: Session,
}

/// Polls the modification time of the sessions directory, and the locks of the running hosts.
pub(super) struct SessionWatcher {
    manager: SessionManager,
    sessions_by_id: BTreeMap<String, CachedSession>,
    modified_time: Option<SystemTime>,
    /// When the directory must be read once more, for a change that its time did not show.
    recheck_deadline: Option<Instant>,
    checked_at: Instant,
}

impl SessionWatcher {
    /// Creates a watcher of the sessions of `manager`.
    pub fn new(manager: SessionManager) -> Self {
        Self {
            manager,
            sessions_by_id: BTreeMap::new(),
            modified_time: None,
            recheck_deadline: None,
            checked_at: Instant::now(),
        }
    }

    fn read_stamps(&self) -> BTreeMap<String, FileStamps> {
        let mut stamps_by_id = BTreeMap::<String, FileStamps>::new();
        let entries = fs::read_dir(self.manager.directory());
        for entry in entries.into_iter().flatten().flatten() {
            let name = entry.file_name();
            if let Some((id, extension)) = name.to_str().and_then(|name| name.split_once('.'))
                && !IGNORED_EXTENSIONS.contains(&extension)
                && let Ok(metadata) = entry.metadata()
            {
                let stamps = stamps_by_id.entry(id.to_owned()).or_default();
                stamps.insert(
                    extension.to_owned(),
                    (metadata.ino(), metadata.modified().ok()),
                );
            }
        }
        stamps_by_id.retain(|_, stamps| stamps.contains_key("json"));
        stamps_by_id
    }

    /// Reads the sessions whose files have changed, and returns whether there were any.
    fn read_changed_sessions(&mut self) -> bool {
        let mut old_sessions = std::mem::take(&mut self.sessions_by_id);
        let mut has_changed = false;
        for (id, stamps) in self.read_stamps() {
            let mut cached = old_sessions.remove(&id);
            if cached.as_ref().is_none_or(|cached| cached.stamps != stamps) {
                has_changed |= cached.is_some();
                let session = self.manager.get(&id);
                cached = session.map(|session| CachedSession { stamps, session });
                has_changed |= cached.is_some();
            }
            self.sessions_by_id
                .extend(cached.map(|cached| (id, cached)));
        }
        has_changed || !old_sessions.is_empty()
    }

    /// Reads the sessions whose host has exited, and returns whether there were any.
    fn read_unhosted_sessions(&mut self) -> bool {
        self.checked_at = Instant::now();
        let mut has_changed = false;
        for (id, cached) in &mut self.sessions_by_id {
            if cached.session.is_hosted
                && !self.manager.is_host_running(id)
                && let Some(session) = self.manager.get(id)
            {
                cached.session = session;
                has_changed = true;
            }
        }
        has_changed
    }

    /// Reads what may have changed, or everything that can change if `is_forced`.
    fn read_changes(&mut self, is_forced: bool) -> Vec<SharedUpdate> {
        let read_at = Instant::now();
        let modified_time = self.manager.get_modified_time();
        let is_modified = modified_time != self.modified_time;
        let recheck_deadline = self
            .recheck_deadline
            .take_if(|deadline| *deadline <= read_at);
        if is_modified {
            self.modified_time = modified_time;
            self.recheck_deadline = Some(read_at + TIMESTAMP_RESOLUTION);
        }

        // After a modification, even equal sessions are reported: the state's owner may have read
        // different ones in between.
        let mut has_changed = is_modified;
        if is_forced || is_modified || recheck_deadline.is_some() {
            has_changed |= self.read_changed_sessions();
        }
        // A report must not show a host as running that the state's owner knows to have exited.
        if is_forced || has_changed || self.checked_at.elapsed() > LIVENESS_INTERVAL {
            has_changed |= self.read_unhosted_sessions();
        }
        if !has_changed {
            return Vec::new();
        }
        let cached_sessions = self.sessions_by_id.values();
        let sessions = cached_sessions
            .map(|cached| cached.session.clone())
            .collect();
        vec![SharedUpdate::Sessions(SessionSnapshot {
            sessions,
            read_at,
        })]
    }
}

impl PolledSource for SessionWatcher {
    const POLL_INTERVAL: Duration = Duration::from_millis(150);

    fn read(&mut self) -> Vec<SharedUpdate> {
        self.read_changes(true)
    }

    fn poll(&mut self) -> Vec<SharedUpdate> {
        self.read_changes(false)
    }
}
