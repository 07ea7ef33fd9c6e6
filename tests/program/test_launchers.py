"""Tasks of launchers, as their environments describe them."""

import os
from pathlib import Path

import pytest
from harness import MPIRUN, fit, run

BARE_SRUN = ["SLURM_PROCID=0", "SLURM_STEP_ID=0", "SLURM_NTASKS=2", "SLURM_STEP_NUM_TASKS=2"]
needs_mpi = pytest.mark.skipif(not MPIRUN, reason="needs MPI")


def test_tasks_that_mpi_has_not_joined_are_refused(sample):
    refusal = fit(wrapper=["env", *BARE_SRUN], status=2).stderr
    assert "srun" in refusal and "TAMARACK_INDEPENDENT_TASKS" in refusal and not Path("model.h5").exists()
    run("--version", wrapper=["env", *BARE_SRUN])


@needs_mpi
def test_so_is_a_world_of_one_under_another_launcher(sample):
    foreign = ["env", "-u", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE=2"]
    assert "has not joined" in fit(ranks=1, wrapper=foreign, status=2).stderr


@pytest.mark.parametrize(
    "settings",
    [
        ["SLURM_PROCID=0", "SLURM_NTASKS=64"],  # a batch script
        ["SLURM_PROCID=0", "SLURM_STEP_ID=3", "SLURM_NTASKS=64", "SLURM_STEP_NUM_TASKS=1"],
        [*BARE_SRUN, "SLURM_STEP_ID=4294967290"],  # salloc
        [*BARE_SRUN, "SLURM_PTY_PORT=1"],
        [*BARE_SRUN, "OMPI_COMM_WORLD_SIZE=1"],  # mpirun -n 1, whose daemons srun started
        [*BARE_SRUN, "PMI_RANK=1", "TAMARACK_INDEPENDENT_TASKS=1"],
    ],
)
def test_a_task_that_is_alone_runs(sample, settings):
    fit(wrapper=["env", *settings])
    assert Path("model.h5").exists()


@needs_mpi
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_rank_runs_one_command_after_another(sample, ranks):
    fit()
    twice = ["sh", "-c", '"$@" && "$@"', "sh"]
    expected = run("predict", "model.h5", "data.csv", "-o", "-").stdout.count("\n")
    assert (
        run("predict", "model.h5", "data.csv", "-o", "-", ranks=ranks, wrapper=twice).stdout.count("\n") == 2 * expected
    )


@needs_mpi
def test_threads_that_openmp_binds_to_several_cores_get_no_hint(sample):
    cpus = sorted(os.sched_getaffinity(0))
    places = ",".join(f"{{{cpu}}}" for cpu in cpus)
    bound = ["env", f"OMP_NUM_THREADS={len(cpus)}", "OMP_PROC_BIND=close", f"OMP_PLACES={places}"]
    assert "hint" not in fit(ranks=1, wrapper=bound).stderr


@pytest.mark.parametrize(
    ("stated", "spins"), [([], "500"), (["GOMP_SPINCOUNT=77"], "77"), (["OMP_WAIT_POLICY=passive"], "0")]
)
def test_threads_spin_briefly_unless_told_otherwise(stated, spins):
    settings = ["env", "-u", "OMP_WAIT_POLICY", "-u", "GOMP_SPINCOUNT", "OMP_DISPLAY_ENV=verbose", *stated]
    shown = run("--version", wrapper=settings).stderr
    if "GOMP_SPINCOUNT" not in shown:
        pytest.skip("needs GCC's OpenMP")
    assert f"GOMP_SPINCOUNT = '{spins}'" in shown
