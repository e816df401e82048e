//! Creel's built-in plant.
