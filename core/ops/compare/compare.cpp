#include "core/ops/compare/compare.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/base/threads/parallel.h"
#include "core/document/packing.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/packed/packed_weights.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/ops/choose/choose.h"
#include "core/ops/choose/unread.h"
#include "core/ops/compare/compared_weights.h"
#include "core/ops/compare/dump_batches.h"
#include "core/runs/contents/rank_joining.h"
#include "core/runs/ranking/leaderboard.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/discover.h"
#include "core/runs/scan/scan.h"
#include "core/storage/network.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace cairn {
namespace {

struct Named {
    std::string name;
    std::string longName; ///< For where `name` is not unique.
    TensorHandle tensor;
    bool isModel = true;
};

struct Side {
    std::vector<Named> tensors;
    Properties hyperparameters;
    std::vector<LocatedProblem> problems;
    bool isBatch = false; ///< It is only some of its subject's tensors.
};

Side openCheckpoint(const Subject& subject, const Context& context) {
    Details details = readDetails(*subject.run, *subject.checkpoint, allFrameworks(), context);
    Side side{{}, std::move(details.hyperparameters), std::move(details.contents.problems)};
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

Side openDumps(std::span<const Dump> dumps, const Context& context) {
    std::vector<Side> opened(dumps.size());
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
    Side side;
    for (Side& one : opened) {
        std::ranges::move(one.tensors, std::back_inserter(side.tensors));
        std::ranges::move(one.problems, std::back_inserter(side.problems));
    }
    return side;
}

Side open(const Subject& subject, const Context& context) {
    Side side =
        subject.checkpoint != nullptr ? openCheckpoint(subject, context) : openDumps(subject.run->dumps, context);
    if (side.tensors.empty() && !side.problems.empty())
        throw Error(ErrorCode::Corrupt, side.problems.front().problem.message, side.problems.front().path);
    return side;
}

Side sideOf(std::vector<TensorHandle> weights) {
    Side side;
    for (TensorHandle& weight : weights)
        side.tensors.push_back({std::string(weight.named.name), std::string(weight.named.name), std::move(weight)});
    return side;
}

bool isGguf(const Side& side) {
    return !side.tensors.empty() && !ggufMetadata(*side.tensors.front().tensor.document).isNone();
}

bool isPacked(const Side& side) {
    std::vector<NamedTensor> tensors(side.tensors.size());
    std::ranges::transform(side.tensors, tensors.begin(), [](const Named& one) { return one.tensor.named; });
    return !findPackedWeights(tensors).empty();
}

/// A file was taken without a look at its run, but the weights that an export would take may lie in a file beside it.
Checkpoint withItsCompanions(const Subject& subject, const Context& context) try {
    return subject.run->path.empty() ? *chooseCheckpoint(subject.path(), context).checkpoint : *subject.checkpoint;
} catch (const Error&) {
    return *subject.checkpoint;
}

std::pair<Side, Side> openWeights(const Subject& a, const Subject& b, const std::string& base,
                                  std::vector<std::string>& notes, const Context& context) {
    ComparedWeights weights =
        findComparedWeights(withItsCompanions(a, context), withItsCompanions(b, context), base, context);
    notes = std::move(weights.notes);
    return {sideOf(std::move(weights.a)), sideOf(std::move(weights.b))};
}

/// The stored tensors of a model have nothing in common with those of its GGUF or packed form, so there a comparison of
/// the models becomes one of their weights, and `options` says so.
std::pair<Side, Side> openBoth(const Subject& a, const Subject& b, CompareOptions& options,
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
    for (Side* side : {&sides.first, &sides.second})
        std::erase_if(side->tensors,
                      [&](const Named& named) { return options.compared == Compared::Model && !named.isModel; });
    return sides;
}

/// Some formats store tied weights under each of their names, and others under one.
void dropTiedCopies(Comparison& comparison) {
    std::set<ViewKey> paired;
    for (const TensorComparison& row : comparison.tensors) {
        if (row.a && row.b)
            paired.insert({viewKeyOf(*row.a), viewKeyOf(*row.b)});
    }
    std::erase_if(comparison.tensors, [&](const TensorComparison& row) {
        const bool isCopy = !(row.a && row.b) && paired.contains(viewKeyOf(row.a ? *row.a : *row.b));
        if (isCopy)
            comparison.notes.push_back(row.name + " is tied to a weight that both have, and so counts as that one");
        return isCopy;
    });
}

void keepMatching(const std::string& glob, std::vector<TensorComparison>& rows) {
    if (glob.empty())
        return;
    std::erase_if(rows, [&](const TensorComparison& row) {
        return !matchesGlob(glob, row.name) && !(row.b && matchesGlob(glob, row.b.named.name));
    });
}

void makeNamesUnique(Side& a, Side& b) {
    std::set<std::string> repeated;
    for (const Side* side : {&a, &b}) {
        std::unordered_set<std::string_view> seen;
        for (const Named& named : side->tensors) {
            if (!seen.insert(named.name).second)
                repeated.insert(named.name);
        }
    }
    for (Side* side : {&a, &b}) {
        for (Named& named : side->tensors) {
            if (repeated.contains(named.name))
                named.name = named.longName;
        }
    }
}

/// Without what a checkpoint, DataParallel or `torch.compile` puts before a model's own names.
std::string_view unwrapped(std::string_view name) {
    for (const std::string_view wrapper :
         {"state_dict.", "model_state_dict.", "model.", "net.", "network.", "module.", "_orig_mod."}) {
        if (name.starts_with(wrapper))
            return unwrapped(name.substr(wrapper.size()));
    }
    return name;
}

using KeyOf = std::string_view (*)(std::string_view);

/// Gives each of `others` to the first row without a partner that has its key, and returns those left over.
std::vector<const Named*> pairBy(KeyOf keyOf, std::vector<TensorComparison>& rows,
                                 std::span<const Named* const> others) {
    std::unordered_map<std::string_view, std::vector<TensorComparison*>> unpaired;
    for (auto row = rows.rbegin(); row != rows.rend() && !others.empty(); ++row) {
        if (row->agreement == Agreement::OnlyA)
            unpaired[keyOf(row->name)].push_back(&*row);
    }
    std::vector<const Named*> left;
    for (const Named* named : others) {
        const auto found = unpaired.find(keyOf(named->name));
        if (found == unpaired.end() || found->second.empty()) {
            left.push_back(named);
            continue;
        }
        TensorComparison& row = *found->second.back();
        found->second.pop_back();
        row.b = named->tensor;
        row.agreement = std::ranges::equal((*row.a).shape, (*row.b).shape) ? Agreement::Changed : Agreement::Shape;
    }
    return left;
}

void pairTensors(const Side& a, const Side& b, Comparison& comparison) {
    const auto isBare = [](const Side& side) {
        return !side.isBatch && side.tensors.size() == 1 &&
               side.tensors.front().tensor.document->root.tensor() != nullptr;
    };
    std::vector<TensorComparison>& rows = comparison.tensors;
    for (const Named& named : a.tensors)
        rows.push_back({named.name, named.tensor, {}, Agreement::OnlyA, {}, named.isModel});
    std::vector<const Named*> left;
    left.reserve(b.tensors.size());
    for (const Named& named : b.tensors)
        left.push_back(&named);
    // A bare tensor is named after its file.
    const KeyOf nothing = [](std::string_view) { return std::string_view(); };
    const KeyOf itself = [](std::string_view name) { return name; };
    left = pairBy(isBare(a) && isBare(b) ? nothing : itself, rows, left);
    const std::size_t unmatched = left.size();
    left = pairBy(unwrapped, rows, left);
    if (left.size() < unmatched)
        comparison.notes.emplace_back(
            "prefixes such as state_dict. were ignored where names did not match as they are");
    for (const Named* named : left)
        rows.push_back({named->name, {}, named->tensor, Agreement::OnlyB, {}, named->isModel});
}

void measure(std::vector<TensorComparison>& rows, ErrorBounds tolerance, const Context& context) {
    std::vector<TensorPair> pairs;
    FullRead read(context);
    for (const TensorComparison& row : rows) {
        if (row.agreement != Agreement::Changed)
            continue;
        pairs.push_back({&*row.a, &*row.b});
        for (const TensorHandle* side : {&row.a, &row.b})
            read.add(side->document->path, storedBytes(**side));
    }
    read.announce();
    std::vector<DifferenceResult> results = computeDifferences(pairs, tolerance, context);
    auto next = results.begin();
    for (TensorComparison& row : rows) {
        if (row.agreement != Agreement::Changed)
            continue;
        row.result = std::move(*next++);
        if (row.result.difference && row.result.difference->isWithinTolerance)
            row.agreement = Agreement::Same;
    }
}

void sortWorstFirst(std::vector<TensorComparison>& rows) {
    std::ranges::stable_sort(rows, {}, [](const TensorComparison& row) {
        const Difference found = row.result.difference.value_or(Difference());
        const bool isWorst = std::isnan(found.maxAbs) || !row.result.problem.empty();
        return std::tuple(row.agreement, !isWorst, !row.isModel, isWorst ? 0 : -found.relativeL2,
                          isWorst ? 0 : -found.maxAbs);
    });
}

/// Two secrets, or two long texts, can differ and yet be shown alike.
void addHiddenChanges(const Properties& a, const Properties& b, std::vector<SettingChange>& changes) {
    std::unordered_map<std::string_view, const Property*> others;
    for (const Property& property : b)
        others.emplace(property.name, &property);
    for (const Property& property : a) {
        const auto other = others.find(property.name);
        if (other != others.end() && other->second->value == property.value &&
            other->second->digest != property.digest && property.digest != 0 && other->second->digest != 0)
            changes.push_back({property.name, property, *other->second});
    }
}

Comparison compareSides(Side first, Side second, const CompareOptions& options, const Context& context) {
    Comparison comparison;
    makeNamesUnique(first, second);
    pairTensors(first, second, comparison);
    if (options.compared == Compared::Weights)
        dropTiedCopies(comparison);
    keepMatching(options.match, comparison.tensors);
    measure(comparison.tensors, options.tolerance, context);
    const std::array<Configuration, 2> settings{{{"", &first.hyperparameters}, {"", &second.hyperparameters}}};
    for (const Variation& variation : findVariations(settings)) {
        const auto valueIn = [&](std::size_t side) {
            return variation.values[side] != nullptr ? std::optional(*variation.values[side]) : std::nullopt;
        };
        comparison.hyperparameters.push_back({variation.name, valueIn(0), valueIn(1)});
    }
    addHiddenChanges(first.hyperparameters, second.hyperparameters, comparison.hyperparameters);
    comparison.problems = std::move(first.problems);
    std::ranges::move(second.problems, std::back_inserter(comparison.problems));
    return comparison;
}

/// An open dump takes far more memory than its row, so only one batch is open at a time.
Comparison compareInBatches(const Run& a, const Run& b, const CompareOptions& options, bool keepsChanged,
                            const Context& context) {
    const std::vector<DumpBatch> batches = batchesOfNamesakes(a.dumps, b.dumps);
    Comparison whole;
    whole.tensors.reserve(std::max(a.dumps.size(), b.dumps.size()));
    const auto openBatch = [&](std::span<const Dump* const> batch) {
        std::vector<Dump> dumps(batch.size());
        std::ranges::transform(batch, dumps.begin(), [](const Dump* dump) { return *dump; });
        Side side = openDumps(dumps, context);
        side.isBatch = true;
        return side;
    };
    for (std::size_t i = 0; i < batches.size(); ++i) {
        Comparison part = compareSides(openBatch(batches[i].a), openBatch(batches[i].b), options, context.silent());
        for (TensorComparison& row : part.tensors) {
            row.keptRemark = row.remark();
            if (!keepsChanged || row.agreement != Agreement::Changed)
                row.a = row.b = {};
            whole.tensors.push_back(std::move(row));
        }
        std::ranges::move(part.problems, std::back_inserter(whole.problems));
        context.report(i + 1, batches.size());
    }
    return whole;
}

} // namespace

Subject findSubject(const std::string& path, const Context& context, const RankOptions& options) {
    // A file needs no scan of its run, which can be long, unless other ranks may have the rest of it.
    if (const FileInfo file = fileInfo(path, context);
        file.type == FileType::Regular && !standsForFolder(path) && withoutRank(fileName(path)) == fileName(path)) {
        const auto run = std::make_shared<Run>();
        return {run, &run->checkpoints.emplace_back(
                         fileCheckpoint(path, std::string(fileName(path)), Expectation::Certain))};
    }
    const ScanResult result = scan(path, allFrameworks(), {options}, context.silent());
    const std::vector<RunPtr>& runs = result.runs;
    if (runs.size() == 1 && !runs.front()->dumps.empty())
        return {runs.front()};
    requireListed(result);
    Choice choice = chooseToRead(runs, path, context);
    return {choice.run, choice.checkpoint, std::move(choice.remarks)};
}

std::optional<Subject> predecessorOf(const Subject& subject) {
    std::optional<Subject> found;
    for (const Checkpoint& earlier : subject.run->checkpoints) {
        if (&earlier == subject.checkpoint)
            return found;
        if (earlier.isWholeModel() && !isCopyOf(*subject.checkpoint, earlier))
            found = {subject.run, &earlier};
    }
    return std::nullopt;
}

std::string_view nameOf(Agreement agreement) {
    constexpr std::array names{"changed", "shape", "only_a", "only_b", "same"};
    return names.at(static_cast<std::size_t>(agreement));
}

std::string TensorComparison::remark() const {
    if (!a && !b)
        return keptRemark;
    if (agreement == Agreement::Shape)
        return formatShape((*a).shape) + " → " + formatShape((*b).shape);
    if (result.problem.empty() && a && b && storedTypeName(*a) != storedTypeName(*b))
        return fmt::format("{} → {}", storedTypeName(*a), storedTypeName(*b));
    return result.problem;
}

std::size_t Comparison::count(Agreement agreement) const {
    return static_cast<std::size_t>(std::ranges::count(tensors, agreement, &TensorComparison::agreement));
}

bool Comparison::isComplete() const {
    return problems.empty() &&
           std::ranges::all_of(tensors, [](const TensorComparison& row) { return row.result.problem.empty(); });
}

std::string Comparison::summary() const {
    std::string text;
    const auto add = [&](std::size_t found, std::string_view phrase) {
        if (found == 0)
            return;
        text += text.empty() ? formatCount(found, "tensor") : ", " + std::to_string(found);
        text.append(" ").append(phrase);
    };
    // A pair that cannot be read is never found to be the same, so it is among the changed.
    const auto unreadable = static_cast<std::size_t>(
        std::ranges::count_if(tensors, [](const TensorComparison& row) { return !row.result.problem.empty(); }));
    add(count(Agreement::Changed) - unreadable, "changed");
    add(count(Agreement::Shape), "of another shape");
    add(count(Agreement::OnlyA), "only in A");
    add(count(Agreement::OnlyB), "only in B");
    add(count(Agreement::Same), "the same");
    add(unreadable, "unreadable");
    return text.empty() ? "Neither holds a tensor" : text;
}

Comparison compare(const Subject& a, const Subject& b, const CompareOptions& options, const Context& context,
                   bool keepsChanged) {
    const ErrorBounds tolerance = options.tolerance;
    if (!(tolerance.absolute >= 0 && tolerance.relative >= 0 && std::isfinite(tolerance.relative)))
        throw Error(ErrorCode::Usage, "a tolerance must be a number that is 0 or more");
    if ((a.checkpoint == nullptr) != (b.checkpoint == nullptr))
        throw Error(ErrorCode::Usage, "a dump folder can be compared only with another dump folder",
                    (a.checkpoint == nullptr ? a : b).path());
    Comparison comparison;
    if (a.checkpoint == nullptr && a.run->dumps.size() + b.run->dumps.size() > dumpsInBatch) {
        comparison = compareInBatches(*a.run, *b.run, options, keepsChanged, context);
    } else {
        CompareOptions settled = options;
        std::vector<std::string> notes;
        auto [first, second] = openBoth(a, b, settled, notes, context.silent());
        comparison = compareSides(std::move(first), std::move(second), settled, context);
        comparison.notes.insert(comparison.notes.begin(), notes.begin(), notes.end());
    }
    if (comparison.tensors.empty() && !options.match.empty())
        throw Error(ErrorCode::NotFound, "no tensor's name matches " + options.match);
    sortWorstFirst(comparison.tensors);
    return comparison;
}

} // namespace cairn
