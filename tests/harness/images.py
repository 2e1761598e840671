"""The images that the test cluster has in place of a registry."""

import json
import shutil
from pathlib import Path

from tests.harness.tools import NO_METADATA_SERVICES, PYTHON_PREFIX, ROOT, run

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


def pack_images(folder):
    rootfs = folder / "rootfs"
    for name in ("bin", "etc", "tmp"):
        (rootfs / name).mkdir(parents=True)
    (rootfs / "tmp").chmod(0o1777)
    shutil.copy("/bin/busybox", rootfs / "bin")
    for applet in set(run("/bin/busybox", "--list").stdout.split()) - {"busybox"}:
        (rootfs / "bin" / applet).symlink_to("busybox")

    def pack(tag, *command):
        archive = folder / (tag.partition("/")[2].replace(":", "-") + ".tar")
        run(
            ROOT / "scripts/pack-image",
            tag,
            rootfs,
            archive,
            json.dumps({"Env": ["PATH=/bin", *map("=".join, NO_METADATA_SERVICES.items())], "Cmd": command}),
        )

    pack(NO_LIBC, "sh")
    pack("mlt.test/pause:1", "sh", "-c", "trap exit TERM; while :; do sleep 86400 & wait; done")
    for library in map(Path, run("dpkg-query", "--listfiles", "libc6").stdout.split()):
        if ".so" in library.name and "gconv" not in library.parts and library.is_file():
            target = rootfs / library.relative_to("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, target)
    (rootfs / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\n")
    pack(WITH_LIBC, "sh")
    shutil.rmtree(rootfs)
    shutil.copy(ROOT / "build/mlt-image.tar", folder)
