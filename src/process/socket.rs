//! Unix sockets at paths of any length.
//!
//! A socket's address holds about 100 bytes. A longer path is reached through a temporary symlink
//! to its directory.

use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;

/// Creates a socket at the absolute `path`, and listens on it.
pub fn bind_socket(path: &Path) -> io::Result<UnixListener> {
    with_address(path, UnixListener::bind_addr)
}

/// Connects to the socket at the absolute `path`.
pub fn connect_socket(path: &Path) -> io::Result<UnixStream> {
    with_address(path, UnixStream::connect_addr)
}

fn with_address<T>(path: &Path, action: fn(&SocketAddr) -> io::Result<T>) -> io::Result<T> {
    if let Ok(address) = SocketAddr::from_pathname(path) {
        return action(&address);
    }
    let (directory, file_name) = path
        .parent()
        .zip(path.file_name())
        .ok_or(ErrorKind::InvalidInput)?;
    // `TMPDIR` may itself be too long, or missing.
    let link = tempfile::Builder::new()
        .prefix("gwt-")
        .make_in("/tmp", |link_path| symlink(directory, link_path))?;
    action(&SocketAddr::from_pathname(link.path().join(file_name))?)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn path_may_exceed_address_length() {
        let temp_dir = tempfile::tempdir().unwrap();
        let directory = temp_dir.path().join("d".repeat(200));
        std::fs::create_dir(&directory).unwrap();
        let path = directory.join("socket");

        let listener = bind_socket(&path).unwrap();
        connect_socket(&path).unwrap().write_all(b"text").unwrap();

        let mut text = String::new();
        let (mut connection, _) = listener.accept().unwrap();
        connection.read_to_string(&mut text).unwrap();
        assert_eq!(text, "text");
        assert!(path.exists());
    }
}
