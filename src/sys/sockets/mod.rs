//! The kernel's socket tables.
