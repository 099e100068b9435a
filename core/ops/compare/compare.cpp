#include "core/ops/compare/compare.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/packing.h"
#include "core/frameworks/registry.h"
#include "core/ops/choose/choose.h"
#include "core/ops/choose/unread.h"
#include "core/ops/compare/dump_batches.h"
#include "core/ops/compare/pairing.h"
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

namespace cairn {
namespace {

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

Comparison compareSides(ComparedSide first, ComparedSide second, const CompareOptions& options,
                        const Context& context) {
    Comparison comparison;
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
        ComparedSide side = openDumps(dumps, context);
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
