#!/bin/bash
# Trains on every allocated GPU, saves before the time limit, and queues itself again.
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

# The signal goes to the tasks, not to this script. They save, and exit with 128 + 15.
srun azjax train --distributed "$@"
status=$?
if [ "$status" -eq 143 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
