#include "core/engine/plain_results.h"

#include "core/base/display.h"
#include "core/document/shown_value.h"
#include "core/engine/open_documents.h"
#include "core/formats/python_snippet.h"

namespace cairn {
namespace {

constexpr std::size_t mostTreeNodes = 2000;
constexpr std::size_t mostChildren = 100'000;

RawNode nodeOf(std::string name, const ShownValue& shown) {
    return {std::move(name), shown.summary(), typeNameOf(shown.value), hasChildren(shown.value)};
}

void addTree(OpenedFile& file, Value root, std::size_t maximumDepth) {
    file.root = nodeOf({}, {{}, root});
    file.root.isOpened = maximumDepth > 0;
    if (!file.root.isOpened)
        return;
    std::vector<RawNode*> route{&file.root};
    const auto add = [&](const ShownValue& child, std::size_t depth, bool isOpened) {
        route.resize(depth + 1);
        route.push_back(&route.back()->children.emplace_back(nodeOf(child.name(), child)));
        route.back()->isOpened = isOpened;
    };
    file.isCutShort = !visitShownTree(root, maximumDepth, mostTreeNodes, add);
}

/// Gives tied tensors one number.
class ViewNumbers {
public:
    std::size_t of(const Tensor& tensor) {
        ++last_;
        if (tensor.storage == nullptr)
            return last_;
        return known_.try_emplace({tensor.storage, tensor.offset, tensor.elementCount}, last_).first->second;
    }

private:
    std::map<std::tuple<const Storage*, std::int64_t, std::int64_t>, std::size_t> known_;
    std::size_t last_ = 0;
};

std::optional<ShownTensor> differenceOf(const TensorComparison& row, const request::Compare& asked, Arena& arena) {
    // Weights that were renamed, merged or unpacked lie in no file under their names, so nothing could open them again.
    if (!row.result.difference || !row.a || !(*row.a).hasData() || row.a.document->tensors.empty())
        return std::nullopt;
    const auto refIn = [](const Subject& side, const TensorHandle& tensor) {
        return TensorRef{refOf(*tensor.document, side.checkpoint), std::string(tensor.named.name)};
    };
    try {
        return ShownTensor{{refIn(asked.b, row.b), refIn(asked.a, row.a)},
                           TensorInfo::of(row.a.named.name, *subtracted(arena, {&*row.a, &*row.b}))};
    } catch (const Error&) {
        // Its figures stand without a picture.
        return std::nullopt;
    }
}

} // namespace

CheckpointDetails plainDetails(const Details& details, const request::ReadDetails& asked) {
    CheckpointDetails plain{.hasProblems = !details.contents.problems.empty(),
                            .trainState = details.trainState,
                            .hyperparameters = details.hyperparameters,
                            .adapter = details.adapter,
                            .sectionBytes = details.sectionBytes,
                            .warnings = details.warnings};
    ViewNumbers views;
    for (const Part& part : details.contents.parts) {
        OpenedFile file{refOf(*part.document, asked.subject.checkpoint)};
        addTree(file, part.document->root, asked.treeDepth);
        if (asked.listsTensors) {
            for (std::size_t i = 0; i < part.sections.size(); ++i) {
                const NamedTensor& named = part.document->tensors[i];
                file.tensors.push_back(
                    {TensorInfo::of(named.name, *named.tensor), part.sections[i], views.of(*named.tensor)});
            }
        }
        plain.files.push_back(std::move(file));
    }
    return plain;
}

RawChildren plainChildren(const Document& document, std::span<const std::size_t> route) {
    ShownValue parent{{}, document.root};
    std::set<const Container*> ancestors{identityOf(parent.value)};
    std::vector<Entry> children = childrenOf(parent.value);
    for (const std::size_t position : route) {
        if (position >= children.size())
            throw Error(ErrorCode::NotFound, "it holds no such value", document.path);
        parent = parent.child(children[position]);
        ancestors.insert(identityOf(parent.value));
        children = childrenOf(parent.value);
    }
    const std::size_t shown = std::min(children.size(), mostChildren);
    RawChildren plain{.omitted = children.size() - shown};
    for (const Entry& entry : std::span(children).first(shown)) {
        const ShownValue child = parent.child(entry);
        const Container* identity = identityOf(child.value);
        RawNode& node = plain.nodes.emplace_back(nodeOf(shortened(child.name(), 1000), child));
        node.isAncestor = identity != nullptr && ancestors.contains(identity);
    }
    return plain;
}

TensorRow plainRow(const DocumentPtr& document, const ListedTensor& listed, bool withPython, const Context& context) {
    TensorRow row{TensorInfo::of(listed.named.name, *listed.named.tensor), listed.result};
    try {
        if (withPython && listed.isUnpacked)
            row.whyNoPython = "only its quantizer's library can unpack it in Python";
        else if (withPython)
            row.python = pythonToLoad({document, listed.named}, context);
    } catch (const Error& error) {
        row.whyNoPython = error.cause();
    }
    return row;
}

ComparisonReport plainComparison(Comparison comparison, const request::Compare& asked) {
    ComparisonReport report{.differing = comparison.tensors.size() - comparison.count(Agreement::Same),
                            .hyperparameters = std::move(comparison.hyperparameters),
                            .notes = std::move(comparison.notes),
                            .problems = comparison.problems,
                            .isComplete = comparison.isComplete(),
                            .summary = comparison.summary()};
    Arena arena;
    report.tensors.reserve(comparison.tensors.size());
    for (const TensorComparison& row : comparison.tensors) {
        report.tensors.push_back({row.name, row.agreement, row.result, row.remark()});
        if (asked.namesDifferences)
            report.tensors.back().difference = differenceOf(row, asked, arena);
    }
    return report;
}

PlannedOutput plainOutput(const OutputPlan& plan) {
    PlannedOutput plain{.lines = plan.lines,
                        .notes = plan.notes,
                        .tensorCount = plan.tensorCount,
                        .bytes = plan.bytes(),
                        .summary = plan.summary(),
                        .path = plan.folder.empty() ? plan.files.front().path : plan.folder,
                        .trashRoot = plan.inPlace ? plan.inPlace->root : ""};
    for (const OutputFile& file : plan.files)
        plain.files.push_back({file.path, file.bytes});
    for (const Stamp& input : plan.inputs)
        plain.inputs.push_back(input.path());
    return plain;
}

TrashedChange plainChange(const TrashEntry& entry) {
    TrashedChange change{entry.id(), entry.summary()};
    for (const JournalStep& step : entry.journal.steps)
        change.steps.push_back({step.kind, step.path});
    return change;
}

Trash plainTrash(const std::vector<TrashEntry>& entries) {
    Trash trash{.bytes = bytesIn(entries)};
    std::ranges::transform(entries, std::back_inserter(trash.changes), plainChange);
    return trash;
}

} // namespace cairn
