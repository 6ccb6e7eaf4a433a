import os

import pytest

import gpuhound

GCLOUD = ("gcloud", "compute", "ssh", "box", "--zone", "us-east4-a")


@pytest.mark.parametrize(("address", "tunnel"), [(True, ()), (False, ("--tunnel-through-iap",))])
def test_it_goes_through_iap_where_there_is_no_address(session, project, address, tunnel):
    project.add_vm("box", "us-east4-a", "g2-standard-4", address=address)
    assert gpuhound.ssh(session, "box").command == (*GCLOUD, *tunnel, "--project", "acme-ml")


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
def test_gcloud_gets_the_arguments_untouched_and_decides_the_status(cli, project, tmp_path, monkeypatch):
    project.add_vm("box", "us-east4-a", "g2-standard-4")
    (tmp_path / "gcloud").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {tmp_path}/words\nexit 7\n')
    (tmp_path / "gcloud").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cli("ssh box -- -L 8888:localhost:8888 'echo $HOME; ls'").status == 7
    words = (tmp_path / "words").read_text().splitlines()
    assert words == [*GCLOUD[1:], "--project", "acme-ml", "--", "-L", "8888:localhost:8888", "echo $HOME; ls"]
    (tmp_path / "gcloud").unlink()
    assert (cli("ssh box").status, cli("ssh box --dry-run").out.split()[:6]) == (4, list(GCLOUD))


def test_a_stopped_vm_points_to_start(cli, trainer):
    result = cli("ssh trainer")
    assert (result.status, "gpuhound start trainer --zone us-central1-a" in result.text) == (1, True)
