"""A Ray cluster of two nodes with one CPU each, which talks to nothing beyond this machine."""

import os
import tempfile
from pathlib import Path

import pytest

NODE = {"num_cpus": 1, "num_gpus": 0, "resources": {"TPU": 0}}  # On finding a TPU, Ray asks a metadata server about it.


def isolate_ray(patch, home):
    """Ray reads some of these when it is imported."""
    cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")  # The models stay where they are.
    variables = {
        "HOME": home,
        "RAY_TMPDIR": home,
        "XDG_CACHE_HOME": cache,
        "HF_HUB_OFFLINE": 1,
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent / "faults"), os.environ["PYTHONPATH"]]),
        # On any system, this keeps Ray on loopback. It would otherwise look for its address by the route to 8.8.8.8.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
        "RAY_USAGE_STATS_ENABLED": 0,
        "RAY_USAGE_STATS_REPORT_URL": "",  # Or it reports that the statistics are off.
    }
    for name, value in variables.items():
        patch.setenv(name, str(value))
    patch.delenv("RAY_ADDRESS", raising=False)
    # Without this file, the head asks the clouds' metadata servers where it runs, even with no dashboard or statistics.
    (home / "ray_bootstrap_config.yaml").write_text("{}")


class TwoNodes:
    def __init__(self, cluster):
        self._cluster = cluster
        cluster.add_node(include_dashboard=False, no_monitor=True, **NODE)
        self.second = cluster.add_node(**NODE)
        self.address = cluster.address
        assert self.address.startswith("127.0.0.1:")

    def kill_second(self):
        self._cluster.remove_node(self.second, allow_graceful=False)

    def replace_second(self):
        self.second = self._cluster.add_node(**NODE)


@pytest.fixture(scope="session")
def cluster():
    # Not pytest's folder, whose path is too long for Ray's sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, pytest.MonkeyPatch.context() as patch:
        isolate_ray(patch, Path(home))
        from ray.cluster_utils import Cluster

        nodes = Cluster()
        try:
            yield TwoNodes(nodes)
        finally:
            nodes.shutdown()
