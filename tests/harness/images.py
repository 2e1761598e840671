"""The images that the test cluster has in place of a registry."""

import json
import shutil
from pathlib import Path

from tests.harness.tools import CLUSTER_TOOLS, NO_METADATA_SERVICES, PYTHON_PREFIX, ROOT, run

NO_LIBC = "mlt.test/busybox:1"
WITH_LIBC = "mlt.test/glibc:1"

# Turns WITH_LIBC into an image with PyTorch, by mounting the environment that the tests run in.
PYTHON_POD = {
    "spec": {
        "volumes": [{"name": "python", "hostPath": {"path": str(PYTHON_PREFIX)}}],
        "containers": [
            {
                "name": "trainer",
                "env": [
                    {"name": "PATH", "value": f"{PYTHON_PREFIX}/bin:/bin"},
                    {"name": "OMP_NUM_THREADS", "value": "1"},
                ],
                "volumeMounts": [{"name": "python", "mountPath": str(PYTHON_PREFIX), "readOnly": True}],
            }
        ],
    }
}


def pack(rootfs, folder, tag, *command):
    archive = folder / (tag.partition("/")[2].replace(":", "-") + ".tar")
    config = {"Env": ["PATH=/bin", *map("=".join, NO_METADATA_SERVICES.items())], "Cmd": command}
    run(ROOT / "scripts/pack-image", tag, rootfs, archive, json.dumps(config))
    return archive


def pack_images(folder):
    rootfs = folder / "rootfs"
    for name in ("bin", "etc", "tmp"):
        (rootfs / name).mkdir(parents=True)
    (rootfs / "tmp").chmod(0o1777)
    shutil.copy("/bin/busybox", rootfs / "bin")
    for applet in set(run("/bin/busybox", "--list").stdout.split()) - {"busybox"}:
        (rootfs / "bin" / applet).symlink_to("busybox")

    pack(rootfs, folder, NO_LIBC, "sh")
    pack(rootfs, folder, "mlt.test/pause:1", "sh", "-c", "trap exit TERM; while :; do sleep 86400 & wait; done")
    for library in map(Path, run("dpkg-query", "--listfiles", "libc6").stdout.split()):
        if ".so" in library.name and "gconv" not in library.parts and library.is_file():
            target = rootfs / library.relative_to("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, target)
    (rootfs / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\n")
    pack(rootfs, folder, WITH_LIBC, "sh")
    shutil.copy(ROOT / "build/mlt-image.tar", folder)


def pack_programs(folder, tag, *programs):
    """WITH_LIBC with some of the cluster's tools in it. `folder` is that of pack_images."""
    rootfs = folder / "extra" / "rootfs"
    shutil.copytree(folder / "rootfs", rootfs, symlinks=True)
    for program in programs:
        shutil.copy(CLUSTER_TOOLS / program, rootfs / "bin")
    archive = pack(rootfs, rootfs.parent, tag, "sh")
    shutil.rmtree(rootfs)
    return archive
