"""Compiles the C++ extension against the installed PyTorch, once for each version of either."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import torch

from hotlane._errors import HotlaneError

TESTED = "2.11 to 2.16"

_SOURCES = Path(__file__).resolve().parent / "native"
_FLAGS = (
    "-std=c++20",
    "-O2",
    "-DNDEBUG",
    "-shared",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-access-control",
)


def unavailable(why: str) -> HotlaneError:
    return HotlaneError(
        f"hotlane.accelerate() needs a C++ extension, and {why}\n"
        'torch.compile(backend="hotlane") works without it.'
    )


def library() -> Path:
    """The extension, from the cache if it is there."""
    folder = _cache()
    built = folder / f"{_signature()}.so"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if status.st_uid != os.getuid() or status.st_mode & 0o022:
            raise unavailable(f"others can write to its cache, {folder}")
        if not built.exists():
            with open(folder / "lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not built.exists():
                    _compile(built)
    except OSError as error:
        raise unavailable(f"it cannot be built in {folder}: {error}") from None
    return built


def _cache() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("HOTLANE_CACHE") or home / "hotlane") / "torch-v1"


def _signature() -> str:
    digest = hashlib.sha256(repr((torch.__version__, torch.version.git_version, _FLAGS)).encode())
    for source in sorted(_SOURCES.iterdir()):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:32]


def _compile(target: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX") or "g++")
    if shutil.which(compiler[0]) is None:
        raise unavailable(f"there is no {compiler[0]} to build it; install one, or set CXX")
    home = Path(torch.__file__).parent
    partial = target.with_suffix(".partial")
    command = [
        *compiler,
        *_FLAGS,
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        f"-isystem{home / 'include'}",
        str(_SOURCES / "extension.cpp"),
        f"-L{home / 'lib'}",
        "-lc10",
        "-ltorch_cpu",
        f"-o{partial}",
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        errors = [line for line in done.stderr.splitlines() if "error" in line][:5]
        raise unavailable(
            f"it does not compile against PyTorch {torch.__version__} (it is tested with "
            f"{TESTED}):\n" + ("\n".join(errors) or done.stderr[-1000:])
        )
    partial.replace(target)
