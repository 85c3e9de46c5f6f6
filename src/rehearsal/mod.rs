//! A rehearsal of the stop.
