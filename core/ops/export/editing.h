/// Changing a document's values in memory, to write it again with everything else as it was.
#pragma once

#include "core/document/blueprint.h"

#include <set>

namespace cairn {

struct Tolerance {
    bool ofDamage = false;
    bool ofLoss = false; ///< Of what its pickle does besides building values.
};

/// Throws where the file is damaged, or where a rewrite could not keep all of it.
std::shared_ptr<Document> openForRewriting(const std::string& path, Tolerance tolerance = {});
/// In the document's own format; PyTorch's older containers become its zip. The document must outlive the result.
Blueprint blueprintOf(const Document& document, bool onCpu = false);

/// Calls `visit` with every place that holds a value, the root and the arguments of calls included. What it leaves
/// there is entered next, each container only once.
void forEachSlot(Value& root, const std::function<void(Value& slot)>& visit);
/// The dict, or the state of the object, that holds a value's entries or attributes. Null for anything else.
Container* membersOf(Value value);
/// Replaces an entry's value, where there is such an entry.
void setMember(Value dict, std::string_view key, Value value);

/// Returns the names of what it took out.
std::vector<std::string> dropOptimizers(Document& document);

/// The tensors whose bytes are missing or fail their checksum. Throws where the damage lies in what describes them.
std::set<const Tensor*> lostTensors(const Document& document, const Context& context);
/// Throws unless every byte reads back with the checksum that the file recorded: damaged data must never get a fresh
/// one.
void requireChecksums(const Document& document, const Context& context);

} // namespace cairn
