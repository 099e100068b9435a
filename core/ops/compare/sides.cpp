#include "core/ops/compare/sides.h"

#include "core/base/threads/parallel.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/packed/packed_weights.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/ops/choose/choose.h"
#include "core/ops/compare/compared_weights.h"
#include "core/runs/contents/details.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

ComparedSide openCheckpoint(const Subject& subject, const Context& context) {
    Details details = readDetails(*subject.run, *subject.checkpoint, allFrameworks(), context);
    ComparedSide side{{}, std::move(details.hyperparameters), std::move(details.contents.problems)};
    for (const Part& part : details.contents.parts) {
        const std::string file = std::string(relativePath(part.document->path, subject.path())) + ':';
        // Two checkpoints can shard their weights differently, so those go by their names alone.
        const bool needsFile = part.role == FileRole::Optimizer || part.role == FileRole::State;
        for (std::size_t i = 0; i < part.sections.size(); ++i) {
            const NamedTensor& named = part.document->tensors[i];
            const std::string name(named.name);
            const bool isBookkeeping = part.sections[i] == Section::Other && named.tensor->elementCount == 1;
            side.tensors.push_back({needsFile ? file + name : name,
                                    file + name,
                                    {part.document, named},
                                    !needsFile && !isBookkeeping && part.sections[i] != Section::Optimizer});
        }
    }
    return side;
}

ComparedSide open(const Subject& subject, const Context& context) {
    ComparedSide side =
        subject.checkpoint != nullptr ? openCheckpoint(subject, context) : openDumps(subject.run->dumps, context);
    if (side.tensors.empty() && !side.problems.empty())
        throw Error(ErrorCode::Corrupt, side.problems.front().problem.message, side.problems.front().path);
    return side;
}

ComparedSide sideOf(std::vector<TensorHandle> weights) {
    ComparedSide side;
    for (TensorHandle& weight : weights)
        side.tensors.push_back({std::string(weight.named.name), std::string(weight.named.name), std::move(weight)});
    return side;
}

bool isGguf(const ComparedSide& side) {
    return !side.tensors.empty() && !ggufMetadata(*side.tensors.front().tensor.document).isNone();
}

bool isPacked(const ComparedSide& side) {
    std::vector<NamedTensor> tensors(side.tensors.size());
    std::ranges::transform(side.tensors, tensors.begin(), [](const SideTensor& one) { return one.tensor.named; });
    return !findPackedWeights(tensors).empty();
}

/// A file was taken without a look at its run, but the weights that an export would take may lie in a file beside it.
Checkpoint withItsCompanions(const Subject& subject, const Context& context) try {
    return subject.run->path.empty() ? *chooseCheckpoint(subject.path(), context).checkpoint : *subject.checkpoint;
} catch (const Error&) {
    return *subject.checkpoint;
}

std::pair<ComparedSide, ComparedSide> openWeights(const Subject& a, const Subject& b, const std::string& base,
                                                  std::vector<std::string>& notes, const Context& context) {
    ComparedWeights weights =
        findComparedWeights(withItsCompanions(a, context), withItsCompanions(b, context), base, context);
    notes = std::move(weights.notes);
    return {sideOf(std::move(weights.a)), sideOf(std::move(weights.b))};
}

} // namespace

ComparedSide openDumps(std::span<const Dump> dumps, const Context& context) {
    std::vector<ComparedSide> opened(dumps.size());
    parallelFor(opened.size(), [&](std::size_t i, std::size_t) {
        context.throwIfStopped();
        const Dump& dump = dumps[i];
        try {
            const DocumentPtr document = readDocument(dump.path, context);
            for (const NamedTensor& named : document->tensors) {
                const std::string inner = document->tensors.size() > 1 ? ':' + std::string(named.name) : "";
                opened[i].tensors.push_back({joinPath(dump.kind, dump.name) + inner,
                                             joinPath(dump.kind, fileName(dump.path)) + inner,
                                             {document, named}});
            }
        } catch (const Error& error) {
            opened[i].problems.push_back({dump.path, Problem::from(error)});
        }
    });
    ComparedSide side;
    for (ComparedSide& one : opened) {
        std::ranges::move(one.tensors, std::back_inserter(side.tensors));
        std::ranges::move(one.problems, std::back_inserter(side.problems));
    }
    return side;
}

std::pair<ComparedSide, ComparedSide> openBoth(const Subject& a, const Subject& b, CompareOptions& options,
                                               std::vector<std::string>& notes, const Context& context) {
    if (options.compared == Compared::Weights && a.checkpoint != nullptr)
        return openWeights(a, b, options.base, notes, context);
    std::pair sides{open(a, context), open(b, context)};
    const bool isConverted = isGguf(sides.first) != isGguf(sides.second);
    const bool isQuantized =
        a.checkpoint != nullptr && (isConverted || isPacked(sides.first) || isPacked(sides.second));
    if (isQuantized && options.compared == Compared::Model) {
        try {
            std::pair weights = openWeights(a, b, options.base, notes, context);
            options.compared = Compared::Weights;
            // GGUF has its own names for every setting.
            if (!isConverted) {
                weights.first.hyperparameters = std::move(sides.first.hyperparameters);
                weights.second.hyperparameters = std::move(sides.second.hyperparameters);
            }
            return weights;
        } catch (const Error& error) {
            notes.push_back("the tensors are compared as they are stored: " + error.cause());
        }
    } else if (isQuantized) {
        notes.emplace_back("the tensors are compared as they are stored; only a comparison of the weights unpacks "
                           "them and maps their names");
    }
    for (ComparedSide* side : {&sides.first, &sides.second})
        std::erase_if(side->tensors,
                      [&](const SideTensor& named) { return options.compared == Compared::Model && !named.isModel; });
    return sides;
}

} // namespace cairn
