"""A program that installs one conda-forge package and its dependencies: `conda.py SPEC PREFIX`."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def _install(spec: str, prefix: Path) -> None:
    downloads = prefix / ".downloads"
    downloads.mkdir(parents=True)
    gateway = Gateway(cache_dir=downloads / "index")
    records = await solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=downloads / "packages", execute_link_scripts=False, show_progress=False)
    shutil.rmtree(downloads)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(_install(sys.argv[1], Path(sys.argv[2])))
    except Exception as error:  # Rattler's errors share no base class.
        sys.stderr.write(f"{error}\n")
        status = 1
    sys.stderr.flush()
    os._exit(status)  # Rattler's threads must not run on while the interpreter is torn down.
