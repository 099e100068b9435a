#include "core/ops/export/editing.h"

#include "core/analysis/integrity.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/formats/registry.h"
#include "core/frameworks/registry.h"
#include "core/runs/contents/sections.h"

#include <unordered_set>

namespace cairn {
namespace {

/// In a flat list, a slot has its parameter's name with a prefix, so a name that only looks like one is spared.
std::vector<std::string> dropFlatOptimizer(Document& document, const Dialect& dialect) {
    const std::vector<Section> sections = classifyTensors(document, FileRole::Whole, dialect);
    std::unordered_set<std::string_view> weights;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        if (sections[i] == Section::Weights)
            weights.insert(document.tensors[i].name);
    }
    std::vector<std::string> dropped;
    std::unordered_set<std::string_view> names;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        const std::string_view name = document.tensors[i].name;
        const bool isSlot = weights.contains(name.substr(name.find('.') + 1)) || !contains(name, ".");
        if (sections[i] == Section::Optimizer && isSlot && names.insert(name).second)
            dropped.emplace_back(name);
    }
    std::erase_if(document.root.container()->entries,
                  [&](const Entry& entry) { return names.contains(entry.key.string()); });
    return dropped;
}

/// An optimizer is told by its shape, not by its key, which a layer could share.
bool isOptimizer(Value value) {
    return identityOf(value["state"]) != nullptr && !value["param_groups"].items().empty();
}

bool isOptimizerList(Value value) {
    return !value.items().empty() && std::ranges::all_of(value.items(), isOptimizer);
}

bool isOptimizerKey(std::string_view key) {
    return isOneOf(key,
                   {"optim", "optimizer", "optimizers", "optimizer_state", "optimizer_states", "optimizer_state_dict"});
}

bool holdsTensors(Value value) {
    bool found = false;
    visitTree(value, 5, 1000,
              [&](const Entry& child, std::size_t, bool) { found = found || child.value.tensor() != nullptr; });
    return found;
}

void dropOptimizersIn(Value value, const std::string& prefix, int depth, std::vector<std::string>& dropped) {
    constexpr std::size_t widest = 1000;
    // In a sequence, None keeps the places of the rest.
    if (Container* sequence = depth == 0 ? value.container() : nullptr) {
        for (std::size_t i = 0; i < sequence->items.size(); ++i) {
            if (isOptimizer(sequence->items[i])) {
                sequence->items[i] = {};
                dropped.push_back(std::to_string(i));
            }
        }
    }
    Container* members = isModule(value) ? nullptr : membersOf(value);
    if (members == nullptr || depth == 3 || (depth > 0 && members->entries.size() > widest))
        return;
    std::erase_if(members->entries, [&](const Entry& entry) {
        const bool drops = isOptimizer(entry.value) || isOptimizerList(entry.value) ||
                           (depth == 0 && isOptimizerKey(entry.key.string()) && holdsTensors(entry.value));
        if (drops)
            dropped.push_back(prefix + keyText(entry.key));
        return drops;
    });
    for (std::size_t i = 0; i < std::min(widest, members->entries.size()); ++i)
        dropOptimizersIn(members->entries[i].value, prefix + keyText(members->entries[i].key) + ".", depth + 1,
                         dropped);
}

} // namespace

std::shared_ptr<Document> openForRewriting(const std::string& path, const Context& context, Tolerance tolerance) {
    std::shared_ptr<Document> document = readEditableDocument(path, context);
    if (formatOf(*document).rewriting.blueprint == nullptr)
        throw Error(ErrorCode::Unsupported, "Cairn cannot rewrite " + std::string(document->format) + " files", path,
                    {Remedy::Export});
    if (!document->unrecorded.empty() && !tolerance.ofLoss)
        throw Error(ErrorCode::Unsupported,
                    "a rewrite would lose part of it (" + std::string(document->unrecorded) + ")", path,
                    {Remedy::Export});
    if (document->fault && (!tolerance.ofDamage || document->fault->kind == FaultKind::Checksum))
        throw Error(ErrorCode::Corrupt, document->fault->message, path,
                    {tolerance.ofDamage ? Remedy::None : Remedy::ResaveSalvaging});
    return document;
}

Blueprint blueprintOf(const Document& document, const Context& context, bool onCpu) try {
    const auto blueprint = formatOf(document).rewriting.blueprint;
    if (blueprint == nullptr)
        throw Error(ErrorCode::Unsupported, "Cairn cannot write files of its format");
    return blueprint(document, onCpu, context);
} catch (const Error& error) {
    throw error.at(document.path);
}

std::vector<std::string> dropOptimizers(Document& document) {
    if (const Dialect dialect(document, allFrameworks()); dialect.isFlat())
        return dropFlatOptimizer(document, dialect);
    std::vector<std::string> dropped;
    dropOptimizersIn(document.root, "", 0, dropped);
    return dropped;
}

std::set<const Tensor*> lostTensors(const Document& document, const Context& context) {
    std::set<const Tensor*> lost;
    for (const NamedTensor& named : document.tensors) {
        if (!named.tensor->isIntact())
            lost.insert(named.tensor);
    }
    const auto isDispensable = formatOf(document).checksums.isDispensable;
    for (const Integrity::BadRecord& bad : verify(document, context).badRecords) {
        if (bad.tensors.empty() && (isDispensable == nullptr || !isDispensable(bad.name)))
            throw Error(ErrorCode::Corrupt,
                        shortened(bad.name, 200) + " fails its checksum, so nothing in it can be trusted",
                        document.path);
        for (const std::size_t index : bad.tensors)
            lost.insert(document.tensors[index].tensor);
    }
    return lost;
}

void requireChecksums(const Document& document, const Context& context) {
    for (const DocumentPtr& part : document.borrowed)
        requireChecksums(*part, context);
    if (document.checksummed.empty() && document.embedded.empty())
        return;
    const Integrity integrity = verify(document, context);
    if (integrity.badRecords.empty())
        return;
    const Integrity::BadRecord& bad = integrity.badRecords.front();
    const std::string_view name = bad.tensors.empty() ? bad.name : document.tensors[bad.tensors.front()].name;
    throw Error(ErrorCode::Corrupt,
                shortened(name, 200) + (bad.cause.empty() ? " fails its checksum" : " cannot be read: " + bad.cause),
                document.path, {Remedy::ResaveSalvaging});
}

} // namespace cairn
