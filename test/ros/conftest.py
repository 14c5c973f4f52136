"""Real rclpy, kept to this machine: DDS on localhost, and as root in a network namespace that has only loopback."""

import ctypes
import fcntl
import os
import socket
import struct
from contextlib import contextmanager
from pathlib import Path

import pytest

# Generated messages read this when they are imported.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


def pytest_pycollect_makemodule():
    pytest.importorskip("cap3d.msg", reason="the ROS package is not built and sourced: use scripts/test")


@contextmanager
def _loopback_only():
    """Moves this thread alone, and so whatever it starts. Other tests keep the network, to download models."""
    libc, namespace = ctypes.CDLL(None), Path("/proc/thread-self/ns/net")
    if os.geteuid() != 0 or not namespace.exists():
        yield
        return
    with namespace.open("rb") as outside:
        if libc.unshare(_CLONE_NEWNET) != 0:  # Root in a container may lack the right.
            yield
            return
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            yield
        finally:
            assert libc.setns(outside.fileno(), _CLONE_NEWNET) == 0


@pytest.fixture(scope="module")
def ros(tmp_path_factory):
    """rclpy, started. Fixtures of session scope come before it, and so still have the network."""
    import rclpy

    from cap3d_ros.context import start_ros

    with pytest.MonkeyPatch.context() as patch, _loopback_only():
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        if os.environ.get("ROS_DISTRO") == "humble":
            patch.setenv("ROS_LOCALHOST_ONLY", "1")
        # Shared memory crosses network namespaces, so runs side by side need domains of their own.
        patch.setenv("ROS_DOMAIN_ID", str(20 + os.getpid() % 80))
        patch.setenv("ROS_LOG_DIR", str(tmp_path_factory.mktemp("ros_log")))
        start_ros([])
        yield
        rclpy.shutdown()


@pytest.fixture
def peer(ros):
    from ros_harness import Peer

    with Peer() as peer:
        yield peer
