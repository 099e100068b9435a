/// Changing a document's values in memory, to write it again with everything else as it was.
#pragma once

#include "core/base/context.h"
#include "core/document/blueprint.h"
#include "core/document/value_editing.h"

#include <set>

namespace cairn {

struct Tolerance {
    bool ofDamage = false;
    bool ofLoss = false; ///< Of what its pickle does besides building values.
};

/// Throws where the file is damaged, or where a rewrite could not keep all of it.
std::shared_ptr<Document> openForRewriting(const std::string& path, const Context& context, Tolerance tolerance = {});
/// Of a document that `openForRewriting` gave, which must outlive the result.
Blueprint blueprintOf(const Document& document, const Context& context, bool onCpu = false);

/// Returns the names of what it took out.
std::vector<std::string> dropOptimizers(Document& document);

/// The tensors whose bytes are missing or fail their checksum. Throws where the damage lies in what describes them.
std::set<const Tensor*> lostTensors(const Document& document, const Context& context);
/// Throws unless every byte reads back with the checksum that the file recorded: damaged data must never get a fresh
/// one.
void requireChecksums(const Document& document, const Context& context);

} // namespace cairn
