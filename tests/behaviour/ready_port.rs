//! The readiness port.
