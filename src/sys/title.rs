//! The command line that other processes see.
