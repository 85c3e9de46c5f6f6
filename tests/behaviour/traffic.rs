//! A drain that follows the traffic.
