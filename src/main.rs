//! The `drainit` executable.

#![no_main]
#![forbid(unsafe_code)]

#[global_allocator]
static HEAP: drainit::Heap = drainit::Heap::new();

drainit::entry_point!(drainit::run);
