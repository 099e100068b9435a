/// Where the bytes go. Storage that tensors share, and a file with several names, count once.
#pragma once

#include "core/runs/contents/contents.h"
#include "core/runs/run.h"

namespace cairn {

/// `Other` also takes whatever in the files is not tensor data.
SectionBytes measureSections(const Checkpoint& checkpoint, const Contents& contents);
/// Sets `Checkpoint::sharedBytes`, by the files that an earlier checkpoint of the run has too.
void findHardLinks(Run& run);
/// Adds up to `Run::bytes`.
SectionBytes sectionBytesOf(const Run& run);
void addTo(SectionBytes& total, const SectionBytes& more);
std::uint64_t sumOf(const SectionBytes& bytes);

} // namespace cairn
