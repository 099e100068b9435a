#!/usr/bin/env bash
# Usage: slurm.sh CAIRN. Starts a Slurm of one node on loopback, and has it run check.sbatch. It needs root.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export CAIRN=$1
work=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null || true; wait; rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
export SLURM_CONF=$work/slurm.conf XDG_CACHE_HOME=$work/cache
mkdir state spool
node=$(hostname -s)
cat >"$SLURM_CONF" <<TEXT
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/controller.pid
SlurmdPidFile=$work/node.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES
TEXT
mungekey --keyfile "$work/munge.key"
munged --foreground --force --key-file munge.key --socket "$work/munge.socket" --pid-file munge.pid \
    --seed-file munge.seed >munge.log 2>&1 &
daemons+=($!)

# await COMMAND... gives it two minutes to succeed.
await() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || { tail ./*.log >&2 && exit 1; }
        sleep 0.5
    done
}
is_idle() { [[ $(sinfo --noheader --format %T 2>/dev/null) == idle ]]; }
is_done() { [[ -z $(squeue --noheader) ]]; }

await test -S munge.socket
slurmctld -D >controller.log 2>&1 &
daemons+=($!)
slurmd -D >node.log 2>&1 &
daemons+=($!)
await is_idle

cp -r "$root/resources/samples" runs
truncate --size 500 runs/huggingface/checkpoint-600/model.safetensors
job=$(sbatch --parsable --array 0-3 "$root/resources/slurm/check.sbatch" runs)
await is_done
"$CAIRN" check --json runs >whole.json && exit 1
cmp whole.json "cairn-check-$job/check.json"
grep -q checkpoint-600 "cairn-check-$job/check.txt"
echo "$(sinfo --version): four tasks and their join gave the JSON of one whole check"
