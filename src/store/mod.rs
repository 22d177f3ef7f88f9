//! Persistent state: its locations, and atomic writes, locks and versioned records to keep it in.

mod atomic;
mod cache;
pub mod exact_path;
mod fs;
mod hash;
mod lock;
mod paths;
mod record;
mod subdirectory;
mod time;
mod ttl_cache;

pub use atomic::{Durability, write_atomically};
pub use cache::Cache;
pub use fs::{
    FileText, compute_disk_usage, create_private_dir, get_free_space, read_text, remove_directory,
    remove_file_if_exists,
};
pub use hash::{compute_digest, compute_file_digest};
pub use lock::Lock;
pub use paths::{canonicalize_lenient, expand_home, format_path, get_user_dir, is_same_path};
pub use record::{Record, RecordFormat};
pub use subdirectory::Subdirectory;
pub use time::{
    SECONDS_PER_DAY, generate_id, get_elapsed_secs, get_unix_time, to_unix_time,
    wait_for_next_second,
};
pub use ttl_cache::TtlCache;
