/* The static binary's layout: two segments, because the kernel maps and faults in each one anew. */

PHDRS {
  code PT_LOAD FILEHDR PHDRS FLAGS(5); /* read, execute */
  data PT_LOAD FLAGS(6);               /* read, write */
  tls PT_TLS;
  stack PT_GNU_STACK FLAGS(6);
}

/* The kernel maps a file 64 KiB at a time. Code that a plain init never runs goes last, where it
   costs no page fault and no resident memory. A pattern that stops matching costs only that. */
SECTIONS {
  .text.seldom : {
    /* First the standard library's glue for clap's types, a little of which always runs. */
    *(.text.*_4core*clap_* .text.*_5alloc*clap_*)
    /* Options, and reasons why a command cannot start. */
    *(.text.*clap_* .text.*anstyle* .text.*humantime* .text.*shlex* .text.*9diagnosis* .text.*6expand*)
    /* The probe, with what only it uses. */
    *(.text.*probe* .text.*httparse* .text.*loona_hpack* .text.*hashbrown* .text.*signal_hook*)
    *libc.a:getaddrinfo.*(.text* .rodata*) *libc.a:lookup_*(.text* .rodata*) *libc.a:res*(.text* .rodata*)
    *libc.a:dn*(.text* .rodata*) *libc.a:inet_*(.text* .rodata*) *libc.a:intscan.*(.text* .rodata*)
    *libc.a:mb*(.text* .rodata*) *libc.a:qsort*(.text*) *libc.a:strstr.*(.text*)
    *(.text.*rustls* .text.*webpki* .text.*4ring*) *libring-*(.text* .rodata*)
    /* libc's allocator, behind drainit's own. */
    *libc.a:*alloc.*(.text*) *libc.a:free.*(.text*)
  } :code
} INSERT AFTER .text;

SECTIONS {
  . = 0x400000 + SIZEOF_HEADERS;
  .rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.*) } :code
  .init_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array)) }
  .fini_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array)) }
  .got : { *(.got .got.plt) }
  .text : { *(.text .text.*) }

  /* All variables share one page. The kernel may use pages up to MAXPAGESIZE, but the file is
     padded only to the smallest. */
  . = ALIGN(4096) + CONSTANT(MAXPAGESIZE);
  .tdata : { *(.tdata .tdata.*) } :data :tls
  .tbss : { *(.tbss .tbss.*) } :data :tls
  .data : { *(.data .data.*) } :data
  /* HEAP, the one name that ends in P, goes last: most of it is never touched. */
  .bss : { *(.bss COMMON .bss.*[!P]) *(.bss.*) }

  /* Panics abort, so nothing ever unwinds. */
  /DISCARD/ : { *(.eh_frame .eh_frame_hdr .gcc_except_table* .comment .note.*) }
}
