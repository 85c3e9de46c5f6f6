//! An allocator that serves an ordinary run without a system call.
//!
//! musl's maps and unmaps a region for nearly every size it meets, which was a third of drainit's
//! start. Here blocks are powers of two, cut from a fixed pool and reused through a list for each
//! size. Whatever does not fit goes to libc, so the pool also bounds what is never given back.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering};

/// Only the pages that get touched ever exist.
const POOL_BYTES: usize = 256 * 1024;
const LARGEST_BLOCK: usize = 64 * 1024;
/// Every block is a multiple of this, and so aligned to it.
const SMALLEST_BLOCK: usize = 16;

// The ledger comes first, so that it shares a page with the first blocks.
#[repr(C)]
pub struct Heap {
    busy: AtomicBool,
    ledger: UnsafeCell<Ledger>,
    pool: UnsafeCell<MaybeUninit<Pool>>,
}

#[repr(C, align(16))]
struct Pool([u8; POOL_BYTES]);

struct Ledger {
    /// The offset at which the uncut rest of the pool starts.
    cut: usize,
    /// By the logarithm of its size, the first free block. Each one holds the link to the next.
    free: [Link; LARGEST_BLOCK.ilog2() as usize + 1],
}

type Link = Option<NonNull<u8>>;

// SAFETY: `busy` guards the ledger, and a block belongs to the ledger or to one caller.
unsafe impl Sync for Heap {}

fn block_size(bytes: usize) -> Option<usize> {
    (bytes <= LARGEST_BLOCK).then(|| bytes.max(SMALLEST_BLOCK).next_power_of_two())
}

impl Ledger {
    fn list(&mut self, size: usize) -> Option<&mut Link> {
        self.free.get_mut(size.trailing_zeros() as usize)
    }

    /// Makes the block at `offset` the last one, with this size, if the pool has room.
    fn cut_after(&mut self, offset: usize, size: usize) -> Option<()> {
        self.cut = offset.checked_add(size).filter(|&end| end <= POOL_BYTES)?;
        Some(())
    }

    fn is_last(&self, offset: usize, size: usize) -> bool {
        offset.checked_add(size) == Some(self.cut)
    }
}

impl Heap {
    #[expect(clippy::new_without_default, reason = "only a static is made")]
    pub const fn new() -> Self {
        Self {
            busy: AtomicBool::new(false),
            ledger: UnsafeCell::new(Ledger {
                cut: 0,
                free: [None; LARGEST_BLOCK.ilog2() as usize + 1],
            }),
            pool: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// Gives up rather than waits when another thread has the ledger, so it cannot deadlock.
    fn with_ledger<T>(&self, work: impl FnOnce(&mut Ledger) -> Option<T>) -> Option<T> {
        if self.busy.swap(true, Ordering::Acquire) {
            return None;
        }
        // SAFETY: we set `busy`, so this is the only reference.
        let result = work(unsafe { &mut *self.ledger.get() });
        self.busy.store(false, Ordering::Release);
        result
    }

    /// `None` for a block of libc's.
    fn offset_of(&self, block: *mut u8) -> Option<usize> {
        let offset = block.addr().wrapping_sub(self.pool.get().addr());
        (offset < POOL_BYTES).then_some(offset)
    }

    fn take(&self, layout: Layout) -> Option<*mut u8> {
        let size = block_size(layout.size()).filter(|_| layout.align() <= SMALLEST_BLOCK)?;
        self.with_ledger(|ledger| {
            let list = ledger.list(size)?;
            if let Some(block) = *list {
                // SAFETY: `give_back` wrote a link there, and nobody has had the block since.
                *list = unsafe { block.cast::<Link>().read() };
                return Some(block.as_ptr());
            }
            let offset = ledger.cut;
            ledger.cut_after(offset, size)?;
            Some(self.pool.get().cast::<u8>().wrapping_add(offset))
        })
    }

    /// # Safety
    ///
    /// `take` must have returned the block at `offset` for this many bytes, and nobody may still use it.
    unsafe fn give_back(&self, offset: usize, bytes: usize) -> Option<()> {
        let size = block_size(bytes)?;
        let block = NonNull::new(self.pool.get().cast::<u8>().wrapping_add(offset))?;
        self.with_ledger(|ledger| {
            if ledger.is_last(offset, size) {
                return ledger.cut_after(offset, 0);
            }
            let next = ledger.list(size)?.replace(block);
            // SAFETY: the block is ours again, and its size and alignment suit a link.
            unsafe { block.cast::<Link>().write(next) };
            Some(())
        })
    }

    /// A growing vector is often the last block, and then touches no second run of pages.
    fn resize_in_place(&self, offset: usize, old_bytes: usize, new_bytes: usize) -> Option<()> {
        let (old, new) = (block_size(old_bytes)?, block_size(new_bytes)?);
        if old == new {
            return Some(());
        }
        self.with_ledger(|ledger| {
            ledger
                .is_last(offset, old)
                .then(|| ledger.cut_after(offset, new))?
        })
    }
}

/// Rust's answer to a null block is to abort, which would take the application down unwarned.
fn or_last_resort(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        super::last_resort::out_of_memory();
    }
    block
}

// SAFETY: a block is inside the pool, aligned, at least as large as asked, and handed out again
// only after `dealloc`. Every other request is passed to `System` unchanged.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the ones that `System` needs.
        let from_libc = || unsafe { System.alloc(layout) };
        or_last_resort(self.take(layout).unwrap_or_else(from_libc))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.offset_of(block) {
            // SAFETY: the caller vouches for the block and its layout. A busy ledger loses it.
            Some(offset) => _ = unsafe { self.give_back(offset, layout.size()) },
            // SAFETY: a block outside the pool came from `System`.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_bytes: usize) -> *mut u8 {
        let Some(offset) = self.offset_of(block) else {
            // SAFETY: a block outside the pool came from `System`.
            return or_last_resort(unsafe { System.realloc(block, layout, new_bytes) });
        };
        if self
            .resize_in_place(offset, layout.size(), new_bytes)
            .is_some()
        {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Miri is an interpreter, and far slower.
    const REQUESTS: usize = if cfg!(miri) { 1000 } else { 20_000 };

    /// Random requests, with more alive than the pool holds. Each block is filled with its own mark,
    /// so an overlap shows. Returns how many blocks came from libc and from the pool.
    fn churn(heap: &Heap, seed: u64) -> [usize; 2] {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut slots: [Option<(*mut u8, Layout, u8)>; 100] = [None; 100];
        let mut sources = [0; 2];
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
                assert!(
                    heap.offset_of(block)
                        .is_none_or(|offset| offset + bytes <= POOL_BYTES)
                );
                block.write_bytes(mark, bytes);
                sources[usize::from(heap.offset_of(block).is_some())] += 1;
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
    fn blocks_keep_their_contents_in_the_pool_and_beyond_it() {
        static HEAP: Heap = Heap::new();
        let [from_libc, from_pool] = churn(&HEAP, 1);
        assert!(
            from_libc.min(from_pool) > REQUESTS / 20,
            "{from_libc} and {from_pool}"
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
            for (block, layout) in layouts.map(|layout| (HEAP.take(layout).unwrap(), layout)) {
                // SAFETY: it was just taken, with this layout.
                unsafe { HEAP.dealloc(block, layout) };
            }
            HEAP.with_ledger(|ledger| Some(ledger.cut))
        };
        let first = round();
        assert!((0..1000).all(|_| round() == first));
    }
}
