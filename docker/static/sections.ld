/* INSERT leaves the rest of the linker's layout as it is. */
SECTIONS {
  /* src/sys/heap.rs names this section. Most of it is never touched, so it goes after the other
     variables, which then share one page with its start. */
  .pool (NOLOAD) : { *(.bss.first_pool) }

  /* Panics abort, so nothing ever unwinds. */
  /DISCARD/ : { *(.eh_frame .eh_frame_hdr .gcc_except_table* .ARM.exidx* .ARM.extab* .comment) }
} INSERT AFTER .bss;
