//! Creel's built-in skills.
