//! Operations that several screens start, with the way in which their results are
//! presented.

pub mod detached_launch;
pub mod launch;
pub mod restore;
pub mod user_config;
