"""Runs the Compose example without a registry, for benches/rollout and the Docker tests."""
