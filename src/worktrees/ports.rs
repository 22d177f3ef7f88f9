//! Allocates a block of TCP ports to each worktree.
//!
//! A worktree always gets the same block, which no other worktree of the same user has.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::net::TcpListener;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::store::{Durability, Record, RecordFormat};

const BLOCK_SIZE: u16 = 10;

/// These ports are above those of the usual services, and below the ephemeral range.
const PORT_RANGE: Range<u16> = 20_000..32_000;

/// The content of `ports.json`.
#[derive(Default, Serialize, Deserialize)]
struct PortAllocations {
    /// The first port of each block, by the path of its worktree.
    worktrees: BTreeMap<String, u16>,
}

impl RecordFormat for PortAllocations {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Relaxed;
}

/// Returns the first port of the block of `worktree`, and allocates a block on the first call.
pub fn allocate_port_block(user_dir: &Path, worktree: &Path) -> Result<u16> {
    let record = Record::<PortAllocations>::new(user_dir.join("ports.json"));
    let key = worktree.to_string_lossy();
    if let Some(port) = record.read().worktrees.get(key.as_ref()) {
        return Ok(*port);
    }
    record
        .update(|allocations| allocations.get_or_allocate(&key))?
        .context("no block of ports is free")
}

impl PortAllocations {
    fn get_or_allocate(&mut self, worktree: &str) -> Option<u16> {
        if let Some(port) = self.worktrees.get(worktree) {
            return Some(*port);
        }
        let port = match self.find_free_block() {
            Some(port) => port,
            None => {
                // A worktree in the trash keeps its block until no other block is free.
                self.worktrees.retain(|path, _| Path::new(path).exists());
                self.find_free_block()?
            }
        };
        self.worktrees.insert(worktree.into(), port);
        Some(port)
    }

    fn find_free_block(&self) -> Option<u16> {
        let allocated_ports: HashSet<&u16> = self.worktrees.values().collect();
        PORT_RANGE
            .step_by(BLOCK_SIZE.into())
            .filter(|first_port| !allocated_ports.contains(first_port))
            .find(|&first_port| !(first_port..first_port + BLOCK_SIZE).any(is_port_in_use))
    }
}

fn is_port_in_use(port: u16) -> bool {
    TcpListener::bind(("127.0.0.1", port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
}
