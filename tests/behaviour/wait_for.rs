//! Waiting for targets before the start.
