/// Setting a Lightning checkpoint's stored and named scores against its run's log.
#pragma once

#include "core/runs/checkpoint.h"
#include "core/runs/logs/history.h"
#include "core/runs/naming/name_fields.h"

namespace cairn {

enum class Agreement : std::uint8_t { SaysNothing, Confirms, Contradicts };

/// A log that contradicts one of the checkpoint's own scores belongs to another run that used the same folder.
Agreement logAgreement(const History& history, const Checkpoint& checkpoint, const NameFields& fields);
/// Drops scores that are left over from an earlier validation, then adds those of the log and the name.
void reconcileWithLog(Checkpoint& checkpoint, NameFields fields, const History& history, const std::string& monitor);

} // namespace cairn
