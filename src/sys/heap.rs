//! An allocator that serves an ordinary run without a system call.
//!
//! musl's maps and unmaps a region for nearly every size it meets, which was a third of drainit's
//! start, and it takes 10 kB of the binary. Here blocks are powers of two, cut from a pool and reused
//! through a list for each size. When the pool is used up, the kernel maps another. Pools are never
//! given back, so a block too large for one gets pages of its own, which are.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering};

/// Only the pages that get touched ever exist.
const POOL_BYTES: usize = 256 * 1024;
/// Less than the stack on which the command starts, so that those pages go back to the kernel.
const LARGEST_BLOCK: usize = 32 * 1024;
/// Every block is a multiple of this, and so aligned to it.
const SMALLEST_BLOCK: usize = 16;
const SMALLEST_PAGE: usize = 4096;

pub struct Heap {
    busy: AtomicBool,
    ledger: UnsafeCell<Ledger>,
}

struct Ledger {
    /// The pool that blocks are cut from. At first there is none, which counts as a full one.
    pool: *mut u8,
    /// The offset at which its uncut rest starts.
    cut: usize,
    /// By the logarithm of its size, the first free block. Each one holds the link to the next.
    free: [Link; LARGEST_BLOCK.ilog2() as usize + 1],
}

type Link = Option<NonNull<u8>>;

// SAFETY: `busy` guards the ledger, and a block belongs to the ledger or to one caller.
unsafe impl Sync for Heap {}

/// `None` for a block that gets pages of its own.
fn block_size(bytes: usize, align: usize) -> Option<usize> {
    (bytes <= LARGEST_BLOCK && align <= SMALLEST_BLOCK)
        .then(|| bytes.max(SMALLEST_BLOCK).next_power_of_two())
}

fn new_pool() -> Option<NonNull<u8>> {
    #[repr(C, align(16))]
    struct Pool([u8; POOL_BYTES]);
    // SAFETY: the section holds zeros, like any `.bss`. docker/static/sections.ld places it.
    #[unsafe(link_section = ".bss.first_pool")]
    static mut FIRST: Pool = Pool([0; POOL_BYTES]);
    static FIRST_IS_TAKEN: AtomicBool = AtomicBool::new(false);

    if FIRST_IS_TAKEN.swap(true, Ordering::Relaxed) {
        pages::map(POOL_BYTES)
    } else {
        NonNull::new((&raw mut FIRST).cast())
    }
}

impl Ledger {
    fn list(&mut self, size: usize) -> Option<&mut Link> {
        self.free.get_mut(size.trailing_zeros() as usize)
    }

    fn take(&mut self, size: usize) -> Option<NonNull<u8>> {
        let list = self.list(size)?;
        if let Some(block) = *list {
            // SAFETY: `give_back` wrote a link there, and nobody has had the block since.
            *list = unsafe { block.cast::<Link>().read() };
            return Some(block);
        }
        if self.cut.saturating_add(size) > POOL_BYTES {
            (self.pool, self.cut) = (new_pool()?.as_ptr(), 0);
        }
        let block = self.pool.wrapping_add(self.cut);
        self.cut = self.cut.checked_add(size)?;
        NonNull::new(block)
    }

    /// # Safety
    ///
    /// `take` must have returned `block` for this size, and nobody may still use it.
    unsafe fn give_back(&mut self, block: *mut u8, size: usize) -> Option<()> {
        if self.resize_last(block, size, 0).is_none() {
            let next = self.list(size)?.replace(NonNull::new(block)?);
            // SAFETY: the block is ours again, and its size and alignment suit a link.
            unsafe { block.cast::<Link>().write(next) };
        }
        Some(())
    }

    /// Moves the end of `block`, if that is the last one cut and the pool has room.
    fn resize_last(&mut self, block: *mut u8, old_size: usize, new_size: usize) -> Option<()> {
        let offset = self.cut.checked_sub(old_size)?;
        let end = offset.checked_add(new_size)?;
        (block == self.pool.wrapping_add(offset) && end <= POOL_BYTES).then(|| self.cut = end)
    }
}

impl Heap {
    #[expect(clippy::new_without_default, reason = "only a static is made")]
    pub const fn new() -> Self {
        Self {
            busy: AtomicBool::new(false),
            ledger: UnsafeCell::new(Ledger {
                pool: ptr::null_mut(),
                cut: POOL_BYTES,
                free: [None; LARGEST_BLOCK.ilog2() as usize + 1],
            }),
        }
    }

    /// drainit has one thread and no signal handler that allocates, so it never waits here.
    fn with_ledger<T>(&self, work: impl FnOnce(&mut Ledger) -> T) -> T {
        while self.busy.swap(true, Ordering::Acquire) {
            std::hint::spin_loop();
        }
        // SAFETY: we set `busy`, so this is the only reference.
        let result = work(unsafe { &mut *self.ledger.get() });
        self.busy.store(false, Ordering::Release);
        result
    }

    /// A growing vector is often the last block, and then touches no second run of pages.
    fn resize_in_place(&self, block: *mut u8, layout: Layout, new_bytes: usize) -> Option<()> {
        let old = block_size(layout.size(), layout.align())?;
        let new = block_size(new_bytes, layout.align())?;
        if old == new {
            return Some(());
        }
        self.with_ledger(|ledger| ledger.resize_last(block, old, new))
    }
}

// SAFETY: a block is aligned, at least as large as asked, and handed out again only after `dealloc`.
// Its layout alone tells whether it is from a pool.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = match block_size(layout.size(), layout.align()) {
            Some(size) => self.with_ledger(|ledger| ledger.take(size)),
            None if layout.align() <= SMALLEST_PAGE => pages::map(layout.size()),
            None => None,
        };
        let Some(block) = block else {
            // Rust's answer to a null block is to abort, which would take the application down unwarned.
            super::last_resort::out_of_memory();
            return ptr::null_mut();
        };
        block.as_ptr()
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match block_size(layout.size(), layout.align()) {
            // SAFETY: the caller vouches for the block and its layout.
            Some(size) => _ = self.with_ledger(|ledger| unsafe { ledger.give_back(block, size) }),
            // SAFETY: with this layout, it came from `map`.
            None => unsafe { pages::unmap(block, layout.size()) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_bytes: usize) -> *mut u8 {
        if self.resize_in_place(block, layout, new_bytes).is_some() {
            return block;
        }
        // SAFETY: the caller vouches that the new size is not zero, and makes a valid layout.
        let moved =
            unsafe { self.alloc(Layout::from_size_align_unchecked(new_bytes, layout.align())) };
        if !moved.is_null() {
            // SAFETY: the blocks are distinct, and both hold this many bytes.
            unsafe { ptr::copy_nonoverlapping(block, moved, layout.size().min(new_bytes)) };
            // SAFETY: the caller gives up the old block.
            unsafe { self.dealloc(block, layout) };
        }
        moved
    }
}

#[cfg(not(test))]
mod pages {
    use std::ptr::{self, NonNull};

    pub fn map(bytes: usize) -> Option<NonNull<u8>> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel picks an address that nothing uses.
        let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, kind, -1, 0) };
        NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
    }

    /// # Safety
    ///
    /// `map` must have returned `start` for this many bytes, and nobody may still use them.
    pub unsafe fn unmap(start: *mut u8, bytes: usize) {
        // SAFETY: the caller vouches for it.
        unsafe { libc::munmap(start.cast(), bytes) };
    }
}

/// From libc, so that Miri and valgrind know the exact bounds of each region, and see it leak.
#[cfg(test)]
mod pages {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ptr::NonNull;

    fn layout(bytes: usize) -> Layout {
        Layout::from_size_align(bytes, super::SMALLEST_PAGE).unwrap()
    }

    pub fn map(bytes: usize) -> Option<NonNull<u8>> {
        // SAFETY: no caller asks for 0 bytes.
        NonNull::new(unsafe { System.alloc(layout(bytes)) })
    }

    pub unsafe fn unmap(start: *mut u8, bytes: usize) {
        // SAFETY: the caller vouches that it came from `map`.
        unsafe { System.dealloc(start, layout(bytes)) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Miri is an interpreter, and far slower.
    const REQUESTS: usize = if cfg!(miri) { 1000 } else { 20_000 };

    /// Random requests, with more alive than a pool holds. Each block is filled with its own mark,
    /// so an overlap shows. Returns how many blocks were in the newest pool, in older ones, and in
    /// pages of their own.
    fn churn(heap: &Heap, seed: u64) -> [usize; 3] {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut slots: [Option<(*mut u8, Layout, u8)>; 100] = [None; 100];
        let mut sources = [0; 3];
        for _ in 0..REQUESTS {
            let slot = &mut slots[random.usize(..100)];
            let magnitude = random.u32(1..=17);
            let bytes = random.usize(1..=1 << magnitude);
            let old = slot.take();
            let align = old.map_or(1 << random.u32(..7), |(_, layout, _)| layout.align());
            let (layout, mark) = (
                Layout::from_size_align(bytes, align).unwrap(),
                random.u8(..),
            );
            // SAFETY: each block is used within its layout, and not after it is given up.
            unsafe {
                let holds = |block, bytes, mark| {
                    std::slice::from_raw_parts(block, bytes) == vec![mark; bytes]
                };
                let block = match old {
                    None => heap.alloc(layout),
                    Some((block, old, mark)) if random.bool() => {
                        assert!(holds(block, old.size(), mark));
                        heap.dealloc(block, old);
                        continue;
                    }
                    Some((block, old, mark)) => {
                        let block = heap.realloc(block, old, bytes);
                        assert!(holds(block, old.size().min(bytes), mark));
                        block
                    }
                };
                assert_eq!(block.addr() % align, 0);
                block.write_bytes(mark, bytes);
                let (pool, cut) = heap.with_ledger(|ledger| (ledger.pool, ledger.cut));
                assert!(cut <= POOL_BYTES);
                let is_in_older_pool = block.addr().wrapping_sub(pool.addr()) >= POOL_BYTES;
                sources[block_size(bytes, align).map_or(2, |_| usize::from(is_in_older_pool))] += 1;
                *slot = Some((block, layout, mark));
            }
        }
        for (block, layout, _) in slots.into_iter().flatten() {
            // SAFETY: it is alive, with this layout.
            unsafe { heap.dealloc(block, layout) };
        }
        sources
    }

    #[test]
    fn blocks_keep_their_contents_in_several_pools_and_in_pages_of_their_own() {
        static HEAP: Heap = Heap::new();
        let sources = churn(&HEAP, 1);
        assert!(
            sources.iter().all(|&count| count > REQUESTS / 200),
            "{sources:?}"
        );
    }

    #[test]
    fn threads_never_share_a_block() {
        static HEAP: Heap = Heap::new();
        std::thread::scope(|scope| {
            for seed in 0..4 {
                scope.spawn(move || churn(&HEAP, seed));
            }
        });
    }

    #[test]
    fn a_steady_load_does_not_grow_the_pool() {
        static HEAP: Heap = Heap::new();
        let layouts = [24, 1000, 24, 5000].map(|bytes| Layout::array::<u8>(bytes).unwrap());
        let round = || {
            // SAFETY: no layout is empty.
            for (block, layout) in layouts.map(|layout| (unsafe { HEAP.alloc(layout) }, layout)) {
                // SAFETY: it was just taken, with this layout.
                unsafe { HEAP.dealloc(block, layout) };
            }
            HEAP.with_ledger(|ledger| (ledger.pool, ledger.cut))
        };
        let first = round();
        assert!((0..1000).all(|_| round() == first));
    }
}
