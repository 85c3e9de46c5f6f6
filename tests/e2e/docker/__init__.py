"""Tests on Docker, Compose and podman."""
