"""The `cicflow` command: Snakemake on the packaged workflow, in any folder."""

import os
import sys
from itertools import pairwise
from pathlib import Path

from cicflow.errors import InputError

PACKAGE = Path(__file__).parents[1]
SHIPPED_IN = {"--configfile": "config", "--profile": "workflow/profiles"}


def workflow_root() -> Path:
    """The folder with the Snakefile: inside an installed wheel, or else the checkout."""
    return PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parents[1]


def with_packaged_files(arguments: list[str]) -> list[str]:
    """Point `--configfile` and `--profile` to shipped ones, where the user has none of that name."""
    joined = tuple(f"{flag}=" for flag in SHIPPED_IN)
    split = [part for a in arguments for part in (a.split("=", 1) if a.startswith(joined) else [a])]
    for place, (flag, value) in enumerate(pairwise(split), 1):
        if flag in SHIPPED_IN and not _is_users_own(flag, value):
            # Whoever names a config.yaml means one of their own, and not the demo.
            if flag == "--configfile" and Path(value).name == "config.yaml":
                raise InputError(f"There is no file {value} here. For the demo, leave out --configfile.")
            shipped = (workflow_root() / folder / value for folder in ("", SHIPPED_IN[flag]))
            split[place] = next((str(path) for path in shipped if path.exists()), value)
    return split


def _is_users_own(flag: str, value: str) -> bool:
    if flag == "--configfile":
        return Path(value).exists()
    from snakemake.cli import get_profile_dir

    return get_profile_dir(value) is not None


def main() -> None:
    """Hand over to Snakemake."""
    snakefile = ["--snakefile", str(workflow_root() / "Snakefile")]
    try:
        arguments = with_packaged_files(sys.argv[1:])
    except InputError as error:
        sys.exit(f"Error: {error}")
    if not {"-d", "--directory", "-h", "--help"} & {argument.split("=")[0] for argument in arguments}:
        for folder in (Path.cwd(), Path("results")):
            if folder.exists() and not os.access(folder, os.W_OK):
                sys.exit(f"Error: the folder {folder} is read-only; run in one that you can write to.")
    # By default glibc hands each large array back to the system at once, and must then fetch it again.
    os.environ.setdefault(
        "GLIBC_TUNABLES", f"glibc.malloc.mmap_threshold={2**25}:glibc.malloc.trim_threshold={2**28}"
    )
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakefile, *arguments])
