"""The static binaries, and the ways to build and install drainit."""
