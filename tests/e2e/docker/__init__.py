"""Tests on Docker, Compose and podman. They share benches/docker_rig with the rollout benchmark."""

import sys

from harness import ROOT

sys.path.append(str(ROOT / "benches"))
