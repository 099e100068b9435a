/// Finding which records of the stores around a run may be that run's.
#pragma once

#include "core/frameworks/trackers/store.h"
#include "core/runs/run.h"

namespace cairn {

class ScanCache;

/// Those whose id is in the run's path or its files' names; else those that name its folder in a setting; else those
/// that are called what its folder is; else the likeliest few of the nearest store. A scan reads each record at most
/// once.
std::vector<FoundLog> findRecords(const StoreKind& kind, const Run& run, ScanCache& cache, const Context& context);

/// Those of one store that have not been deleted.
std::vector<FoundLog> allRecords(const StoreKind& kind, const std::string& store, ScanCache& cache,
                                 const Context& context);
/// Those of one store that have this id, or else this name.
std::vector<FoundLog> recordsCalled(const StoreKind& kind, const std::string& store, std::string_view idOrName,
                                    ScanCache& cache, const Context& context);

} // namespace cairn
