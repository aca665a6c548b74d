#!/bin/bash
# Usage: sbatch train.sbatch DATA --out DIR [other options of rrtrain run]
# One task for each GPU. DIR must be on a file system that all nodes share.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# Five minutes before the time limit, the tasks get SIGTERM. They save, and end with status 130.
#SBATCH --signal=TERM@300

# Not --kill-on-bad-exit, which would kill the tasks that are about to end with 130 too, and hide that status.
srun --wait=120 rrtrain run "$@"
status=$?
if [ "$status" -eq 130 ]; then
    scontrol requeue "$SLURM_JOB_ID"  # the same command then resumes
fi
exit "$status"
