//! Recognizing the gwt processes that supervise an agent: `gwt host ID` and `gwt runner ID`.

use crate::process::{ProcessTable, read_command_line};

/// Returns the id of the session or run that the process `pid` supervises.
pub(super) fn read_supervised_id(pid: u32) -> Option<String> {
    match read_command_line(pid).as_slice() {
        [_, subcommand, id] if subcommand == "host" || subcommand == "runner" => {
            id.to_str().map(String::from)
        }
        _ => None,
    }
}

/// Returns the id of the session or run whose agent has started this process.
pub(super) fn find_caller_id() -> Option<String> {
    let ancestor_pids = ProcessTable::read()?.list_ancestor_pids(std::process::id());
    ancestor_pids.into_iter().find_map(read_supervised_id)
}
