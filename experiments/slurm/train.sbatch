#!/bin/bash
# Trains on every allocated GPU, and queues itself again at the time limit or when a node is lost.
#   sbatch train.sbatch gpu --run /a/folder/that/all/nodes/see
#SBATCH --job-name=azjax
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@300
#SBATCH --requeue
#SBATCH --open-mode=append

# A fault that comes back at every start must not keep the job in the queue for ever.
most_restarts=${MOST_RESTARTS:-20}

# Some versions of srun do not inherit --cpus-per-task, and give each task one core.
# NCCL needs each task to see all of its node's GPUs, and azjax shares them out.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --gpu-bind=none azjax train --distributed "$@"
status=$?

# srun exits with the highest status of its tasks.
case "$status" in
    143)  # The time limit's signal reached the tasks, and they have saved.
        scontrol requeue "$SLURM_JOB_ID"
        ;;
    75 | 137)  # A task lost its peers, or was killed. The run goes on from its last save.
        if [ "${SLURM_RESTART_COUNT:-0}" -lt "$most_restarts" ]; then
            scontrol requeue "$SLURM_JOB_ID"
        fi
        ;;
esac
exit "$status"
