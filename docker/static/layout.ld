/* The static binary's layout: two segments, because the kernel maps and faults in each one anew. */

PHDRS {
  code PT_LOAD FILEHDR PHDRS FLAGS(5); /* read, execute */
  data PT_LOAD FLAGS(6);               /* read, write */
  tls PT_TLS;
  stack PT_GNU_STACK FLAGS(6);
}

SECTIONS {
  . = 0x400000 + SIZEOF_HEADERS;
  .rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.*) } :code
  .init_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array)) }
  .fini_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array)) }
  .got : { *(.got .got.plt) }
  .text : { *(.text .text.*) }

  /* A page of its own, at the same offset within the page, so that the file needs no padding. */
  . += CONSTANT(MAXPAGESIZE);
  .tdata : { *(.tdata .tdata.*) } :data :tls
  .tbss : { *(.tbss .tbss.*) } :data :tls
  .data : { *(.data .data.*) } :data
  .bss : { *(.bss .bss.* COMMON) }

  /* Panics abort, so nothing ever unwinds. */
  /DISCARD/ : { *(.eh_frame .eh_frame_hdr .gcc_except_table* .comment .note.*) }
}
