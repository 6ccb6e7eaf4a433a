"""Runs Terraform or OpenTofu with the real Google provider, against the stand-in alone."""

import json
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
PREFIX = Path(os.environ.get("TERRAFORM_PREFIX") or HERE.parents[1] / ".venv-terraform")
"""A conda environment with the programs and the provider. .ci/run makes it."""
INSTALLED = (PREFIX / "plugins").is_dir()


class Terraform:
    def __init__(self, configuration, folder, cloud, program="terraform"):
        self.folder, self.program = Path(folder), PREFIX / "bin" / program
        shutil.copytree(HERE / "configurations" / configuration, self.folder, dirs_exist_ok=True)
        # The two programs look for the provider under different hosts, so name the one that is installed.
        (installed,) = PREFIX.glob("plugins/*/hashicorp/google")
        source = {"google": {"source": installed.relative_to(PREFIX / "plugins").as_posix()}}
        for module in {path.parent for path in self.folder.rglob("*.tf")}:
            (module / "versions.tf.json").write_text(json.dumps({"terraform": {"required_providers": source}}))
        self.env = {
            "HOME": str(self.folder),
            "CHECKPOINT_DISABLE": "1",
            "GOOGLE_OAUTH_ACCESS_TOKEN": "fakecloud-token",
            "GOOGLE_COMPUTE_CUSTOM_ENDPOINT": f"{cloud.url}/compute/v1/",
            "GCE_METADATA_HOST": cloud.url.removeprefix("http://"),
            # The provider asks a fixed URL who it is. As a proxy, the stand-in refuses that and all else.
            "HTTPS_PROXY": cloud.url,
            "HTTP_PROXY": cloud.url,
        }
        self.run("init", f"-plugin-dir={PREFIX / 'plugins'}")

    def run(self, *words, check=True):
        done = subprocess.run(
            [self.program, *words], cwd=self.folder, env=self.env, capture_output=True, timeout=600, check=False
        )
        assert not check or done.returncode == 0, done.stderr.decode()
        return done.stdout

    def plan(self, *options):
        self.run("plan", "-out=tfplan", "-parallelism=50", *options)
        return self.run("show", "-json", "tfplan")

    def apply(self):
        """Applies the last plan. Gives the error of each resource that failed."""
        events = map(json.loads, self.run("apply", "-json", "-parallelism=50", "tfplan", check=False).splitlines())
        errors = (each["diagnostic"] for each in events if each["type"] == "diagnostic" and each["@level"] == "error")
        return {each.get("address"): each["summary"] for each in errors}
