#!/bin/bash
# Checks save folders with a Slurm job array, and then joins what its tasks found.
#
#   sbatch --array=0-15 check.sbatch PATH...
#
# Each task writes cairn-check-JOB/part-I.json in the folder that it was submitted from. The first also submits the job
# that joins them into check.json and check.txt there. That job fails if a checkpoint is faulty, or if a task was lost.
# $CAIRN names the program, where it is not on the PATH.
#
#SBATCH --job-name=cairn-check
#SBATCH --cpus-per-task=2
#SBATCH --mem=1G
#SBATCH --time=4:00:00
#SBATCH --output=cairn-check-%A_%a.log
set -euo pipefail
cairn=${CAIRN:-cairn}

if [[ -n ${CAIRN_PARTS:-} ]]; then
    "$cairn" check --merge "$CAIRN_PARTS"/part-*.json --json >"$CAIRN_PARTS/check.json" || true
    exec "$cairn" check --merge "$CAIRN_PARTS"/part-*.json >"$CAIRN_PARTS/check.txt" 2>&1
fi

: "${SLURM_ARRAY_TASK_ID:?submit this with --array=0-N}"
folder=cairn-check-$SLURM_ARRAY_JOB_ID
index=$(((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN) / SLURM_ARRAY_TASK_STEP))
mkdir -p "$folder"
if ((index == 0)); then
    CAIRN_PARTS=$folder sbatch --dependency="afterany:$SLURM_ARRAY_JOB_ID" --partition="$SLURM_JOB_PARTITION" \
        ${SLURM_JOB_ACCOUNT:+"--account=$SLURM_JOB_ACCOUNT"} --cpus-per-task=1 --output="$folder/merge.log" "$0"
fi

# A status of 1 only says that this part has a faulty checkpoint.
status=0
"$cairn" check --part "$index/$SLURM_ARRAY_TASK_COUNT" --json -- "$@" >"$folder/unfinished-$index" || status=$?
((status <= 1)) || exit "$status"
mv "$folder/unfinished-$index" "$folder/part-$index.json"
