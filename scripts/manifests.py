"""Write each built-in environment's openenv.yaml again, after a change to its reward range."""

from pathlib import Path

import polymath.envs
from polymath.serving.openenv_routes import manifest

if __name__ == "__main__":
    for env in polymath.envs.all_environments():
        folder = Path(polymath.envs.__file__).with_name(env.name)
        if folder.is_dir():
            (folder / "openenv.yaml").write_text(manifest(env))
