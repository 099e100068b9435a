#include "core/runs/companions.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/naming/file_words.h"
#include "core/storage/path.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// A file's name, reduced to what its companions share with it.
struct Candidate {
    Checkpoint* row = nullptr;
    std::vector<NamedNumber> numbers; ///< Without scores.
    std::set<std::string> words;      ///< Without those that say what the file holds or what a number counts.
    std::set<std::string> modelWords; ///< Such as "net", which only break a tie.
    std::optional<double> key;        ///< Its first counter, or else its first number.
};

Candidate describe(Checkpoint& row, const Run& run) {
    Candidate candidate{&row};
    const NameFields fields = fieldsOf(row, run);
    std::ranges::copy_if(fields.numbers, std::back_inserter(candidate.numbers),
                         [](const NamedNumber& number) { return number.role != NumberRole::Score; });
    const auto counter = std::ranges::find_if(candidate.numbers, &NamedNumber::isCounter);
    if (!candidate.numbers.empty())
        candidate.key = (counter != candidate.numbers.end() ? *counter : candidate.numbers.front()).value;
    const std::string text = replaceNumbers(row.name, fields, [](std::size_t) { return "_"; });
    for (std::string& word : words(withoutSuffix(text))) {
        const bool isFiller = meansTrainingState(word) || meansModel(word) || meansEpoch(word) || meansStep(word) ||
                              isOneOf(word, {"dict", "lr", "grad", "training", "train"});
        if (meansModel(word))
            candidate.modelWords.insert(word);
        if (!isFiller)
            candidate.words.insert(std::move(word));
    }
    return candidate;
}

bool isCompanion(const Candidate& candidate) {
    const Holding holds = candidate.row->holds;
    if (holds == Holding::Optimizer || holds == Holding::Model)
        return holds == Holding::Optimizer;
    // A bare "state_3.pt" may be anything, such as the frames of a simulation.
    const std::vector<std::string> all = words(candidate.row->name);
    return std::ranges::any_of(all,
                               [](const std::string& word) { return meansTrainingState(word) && word != "state"; });
}

/// An unlabelled "scaler_3" may be that of a fold, so only an optimizer's number can stand for a labelled counter.
bool sharesNumbers(const Candidate& part, const Candidate& model) {
    const bool isOptimizer = part.row->holds == Holding::Optimizer;
    return std::ranges::all_of(part.numbers, [&](const NamedNumber& own) {
        return std::ranges::any_of(model.numbers, [&](const NamedNumber& other) {
            const bool standsIn = isOptimizer && own.role == NumberRole::Unlabelled && other.isCounter();
            return own.value == other.value && (own.role == other.role || standsIn);
        });
    });
}

bool countersAgree(const Checkpoint& a, const Checkpoint& b) {
    return (!a.epoch || !b.epoch || a.epoch == b.epoch) && (!a.step || !b.step || a.step == b.step);
}

bool couldBelong(const Candidate& part, const Candidate& model) {
    const bool hasOwnOptimizer = model.row->resumable && model.row->files.size() == 1;
    if (part.row->holds == Holding::Optimizer && hasOwnOptimizer)
        return false;
    const bool sharesWords = part.key ? std::ranges::includes(model.words, part.words) : model.words == part.words;
    return sharesWords && sharesNumbers(part, model) && countersAgree(*part.row, *model.row) &&
           parentPath(part.row->path) == parentPath(model.row->path);
}

Checkpoint* ownerOf(const Candidate& part, std::span<const Candidate> models) {
    std::vector<const Candidate*> fitting;
    for (const Candidate& model : models) {
        if (couldBelong(part, model))
            fitting.push_back(&model);
    }
    if (fitting.size() > 1)
        std::erase_if(fitting, [&](const Candidate* model) { return model->words != part.words; });
    if (fitting.size() > 1)
        std::erase_if(fitting, [&](const Candidate* model) { return model->modelWords != part.modelWords; });
    return fitting.size() == 1 ? fitting.front()->row : nullptr;
}

void attach(const Checkpoint& part, Checkpoint& model) {
    for (CheckpointFile file : part.files) {
        file.role = part.holds == Holding::Optimizer ? FileRole::Optimizer : FileRole::State;
        model.files.push_back(std::move(file));
    }
    model.bytes += part.bytes;
    const Section section = part.holds == Holding::Optimizer ? Section::Optimizer : Section::Other;
    model.sectionBytes.at(static_cast<std::size_t>(section)) += part.bytes;
    model.modifiedNs = std::max(model.modifiedNs, part.modifiedNs);
    if (part.holds != Holding::Optimizer)
        return;
    model.resumable = true;
    if (!model.hasCounter() && part.hasCounter()) {
        model.epoch = part.epoch;
        model.step = part.step;
        model.basis = part.basis;
    }
}

} // namespace

void attachCompanions(Run& run, const std::function<bool(const Checkpoint&)>& staysApart) {
    if (run.modelCount() == run.checkpoints.size())
        return;
    std::map<std::optional<double>, std::vector<Candidate>> modelsByKey;
    std::vector<Candidate> parts;
    for (Checkpoint& row : run.checkpoints) {
        if (row.isFolder || row.problem || formatNamed(row.format).structure == Structure::Graph)
            continue;
        Candidate candidate = describe(row, run);
        if (row.holds == Holding::Model)
            modelsByKey[candidate.key].push_back(std::move(candidate));
        else if (isCompanion(candidate) && !staysApart(row))
            parts.push_back(std::move(candidate));
    }
    std::set<std::string> attached;
    for (const Candidate& part : parts) {
        if (Checkpoint* owner = ownerOf(part, modelsByKey[part.key])) {
            attach(*part.row, *owner);
            attached.insert(part.row->path);
        }
    }
    std::erase_if(run.checkpoints, [&](const Checkpoint& row) { return attached.contains(row.path); });
}

} // namespace cairn
