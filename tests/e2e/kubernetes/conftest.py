"""One cluster for the whole suite, and a namespace in it for each test."""

import itertools
import tempfile
from pathlib import Path

import pytest

from kubernetes import images
from kubernetes.cluster import Cluster
from kubernetes.namespace import Namespace

numbers = itertools.count()


@pytest.fixture(scope="package")
def cluster(drainit):
    with tempfile.TemporaryDirectory(prefix="drainit-cluster-") as folder:
        images.write_archive(Path(folder, "images.tar"), drainit)
        cluster = Cluster(Path(folder))
        try:
            cluster.wait_for_boot()
            yield cluster
        finally:
            cluster.close()


@pytest.fixture
def namespace(cluster):
    namespace = Namespace(cluster, f"test-{next(numbers)}")
    yield namespace
    namespace.close()
