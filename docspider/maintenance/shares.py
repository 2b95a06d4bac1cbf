"""Tells whether a folder is on a network share, where SQLite's write-ahead log does not work."""

import contextlib
import re
import subprocess
import sys
from pathlib import Path, PurePath, PurePosixPath

_NETWORK_TYPES = re.compile(
    r"nfs\d?|cifs|smb3|smbfs|afpfs|webdav|davfs|afs|9p|ceph|glusterfs|lustre|gpfs|beegfs|vboxsf"
    r"|fuse\.(sshfs|glusterfs|ceph-fuse|rclone|s3fs|gcsfuse|gvfsd-fuse|juicefs)"
)
# A line of /proc/mounts, and one of what `mount` prints on macOS and BSD.
_MOUNT_LINES = (re.compile(r"\S+ (/\S*) (\S+) .*"), re.compile(r".+? on (/.*) \(([^,)]+).*"))
_DRIVE_REMOTE = 4


def share_type(folder: Path) -> str:
    """The kind of network file system that holds a folder. Empty if it is local, or if that cannot be told."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        folder = folder.resolve()
        if sys.platform == "win32":
            import ctypes

            return "remote drive" if ctypes.windll.kernel32.GetDriveTypeW(folder.anchor) == _DRIVE_REMOTE else ""
        return share_type_in(_mount_table().decode(errors="replace"), folder)
    return ""


def _mount_table() -> bytes:
    if sys.platform == "linux":
        return Path("/proc/mounts").read_bytes()
    return subprocess.run(["/sbin/mount"], capture_output=True, timeout=5, check=True).stdout


def share_type_in(mount_table: str, folder: PurePath) -> str:
    """The folder belongs to the deepest mount above it, and to the last of those that have the same path."""
    kind, depth = "", 0
    for line in mount_table.splitlines():
        if found := _MOUNT_LINES[0].fullmatch(line) or _MOUNT_LINES[1].fullmatch(line):
            point = PurePosixPath(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), found[1]))
            if folder.is_relative_to(point) and len(point.parts) >= depth:
                kind, depth = found[2], len(point.parts)
    return kind if _NETWORK_TYPES.fullmatch(kind) else ""
