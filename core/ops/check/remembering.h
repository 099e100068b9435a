/// The memories that one check reads from and adds to.
#pragma once

#include "core/ops/check/check.h"

namespace cairn {

class CheckMemories {
public:
    CheckMemories(std::span<const RunPtr> runs, const Context& context);

    const VerdictMemory& of(const Checkpoint& checkpoint) const;
    /// Takes the verdicts that say something of a file's bytes. A cache that cannot be written is noted in the check.
    static void remember(std::span<RunCheck> checks, const Context& context);

private:
    std::map<std::string, VerdictMemory> byFolder_;
};

} // namespace cairn
