#!/usr/bin/env bash
# Fails where the command line or the window reaches past the engine. docs/engine.md has the reasons.
set -euo pipefail
cd "$(dirname "$0")/.."

# The headers that front ends may include for their plain data and pure functions.
allowed='base/(clock|context|display|error|failure_text|remedy|secrets|spelling|text|threads/cores|unicode)
engine/(build_id|engine|json|part_record|wording)
hosts/server
storage/(address|path|local/pager|local/process|local/stop_signals|local/tuning)
runs/(checkpoint|disk_use|run|summary|contents/sections|logs/curve_view|ranking/leaderboard|ranking/ranking)
ops/leaderboard/(contenders|diagnosis|influence)
analysis/(conversion|histogram|spectrum|statistics)'

# Those headers also declare these types, which hold documents or closures, and these functions, which read or write.
types='Arena|Comparison|Contents|Document|DocumentPtr|LocalEngine|OutputPlan|PrunePlan|RemovalPlan|RepairPlan|VerdictMemory|RunWatch'
types+='|Storage|Tensor|TensorHandle|Transaction|Value'
calls='buildLeaderboard|carryOut|carryOutPermanently|channelMaxima|checkCheckpoint|checkPartOf|checkRuns|readPart|chooseCheckpoint|chooseResumable'
calls+='|chooseToRead|chooseToShow|chooseToUse|fileInfo|findDumpRun|findSubject|isRunArchive|listFolder|openContents'
calls+='|glanceAt|glanceAtDump|inspectRuns|planRemoval|offerExport|openFile|planExport|planRepair|planResave|readDetails|readDocument|readTile'
calls+='|reportQuantization|scan|singularValues|takeSnapshot|unpack|unpackToBrowse|writeOutput'

# Each program's main.cpp makes the engine, and so is left out.
search() {
  grep -rnP --include='*.cpp' --include='*.h' --exclude=main.cpp "$1" app model views || true
}

includes=$(search "#include \"core/(?!(${allowed//$'\n'/|})\\.h\")")
# Texts and comments are skipped.
uses=$(search "(\"[^\"]*\"|//.*)(*SKIP)(*FAIL)|\\b($types)\\b|\\b($calls)\\(")

if [[ -n $includes$uses ]]; then
  printf '%s\n' "A front end may reach the core only through the engine:" "$includes" "$uses" >&2
  exit 1
fi
