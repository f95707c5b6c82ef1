"""What was run: enough to run it again."""

import platform
import re
import shlex
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pytest

# The variables that an arm's command sets. Any of them may hold a secret, whatever it looks like.
_VALUE = r"""=(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\])*"""
_ENV = re.compile(rf"\benv(?:\s+\w+{_VALUE})+")


def describe(config: pytest.Config) -> dict[str, Any]:
    return {"command": command_line(config), "commit": commit(config.rootpath), "versions": versions()}


def command_line(config: pytest.Config) -> str:
    from harnessbench.transcripts.masking import mask_text

    words = (
        _ENV.sub(lambda env: re.sub(_VALUE, "=…", env[0]), str(w)) for w in config.invocation_params.args
    )
    command = shlex.join(["pytest", *words])
    return mask_text(command).replace(f"{config.invocation_params.dir}/", "").replace(f"{Path.home()}/", "~/")


def commit(folder: Path) -> str | None:
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.run(describe, cwd=folder, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def versions() -> dict[str, str]:
    packages = ("harnessbench", "pytest", "openai")
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}
