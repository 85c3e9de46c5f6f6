"""Tests on kernels that differ from this machine's: Linux with cgroup v2, Linux on arm64, and gVisor."""
