#include "core/runs/matching/trainings.h"

#include "core/base/text.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/naming/file_words.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

/// A number stays with the word before it, so that "fold_2" and "fold2" both give "fold2".
std::set<std::string> labelsIn(std::string_view name) {
    std::vector<std::string> labels;
    for (std::string& word : words(withoutSuffix(name))) {
        if (isDigit(word.front()) && !labels.empty())
            labels.back() += word;
        else
            labels.push_back(std::move(word));
    }
    return {labels.begin(), labels.end()};
}

/// Equal for checkpoints that nothing shows to be of different models.
std::string modelKeyOf(const Checkpoint& row, const Run& run) {
    std::string key = fmt::format("{}/{}/{}", row.structure, row.generation, row.training);
    for (const NamedNumber& number : fieldsOf(row, run).numbers) {
        if (number.role == NumberRole::Identity)
            key += fmt::format("/{}", number.value);
    }
    return key;
}

void addTrainingsOfModel(const std::vector<Checkpoint*>& rows, std::vector<Training>& trainings) {
    std::map<std::string, Training> numbered;
    Training apart;
    for (Checkpoint* row : rows) {
        if (standsApart(*row) && !row->seriesDoubt) {
            apart.rows.push_back(row);
            continue;
        }
        Training& training = numbered[row->seriesDoubt ? "names " + row->nameShape : std::to_string(row->series)];
        training.rows.push_back(row);
        training.isInDoubt = row->seriesDoubt.has_value();
    }
    if (numbered.size() == 1 && !numbered.begin()->second.isInDoubt)
        std::ranges::copy(apart.rows, std::back_inserter(numbered.begin()->second.rows));
    else if (!apart.rows.empty())
        trainings.push_back(std::move(apart));
    for (auto& [key, training] : numbered)
        trainings.push_back(std::move(training));
}

void findOwnWords(std::vector<Training>& trainings) {
    std::map<std::string, std::size_t> holders;
    std::map<std::string_view, std::size_t> shapes;
    for (Training& training : trainings) {
        training.ownWords = labelsIn(training.rows.front()->name);
        for (const Checkpoint* row : training.rows) {
            const std::set<std::string> labels = labelsIn(row->name);
            if (!standsApart(*row) || standsApart(*training.rows.front()))
                std::erase_if(training.ownWords, [&](const std::string& word) { return !labels.contains(word); });
        }
        for (const std::string& word : training.ownWords)
            ++holders[word];
        ++shapes[training.rows.front()->nameShape];
    }
    for (Training& training : trainings) {
        std::erase_if(training.ownWords, [&](const std::string& word) {
            return holders[word] > 1 || meansModel(word) || isRollingName(word);
        });
        training.hasNamesakes = shapes[training.rows.front()->nameShape] > 1;
    }
}

/// Such as "fold" for "fold2", and "architecture" for "resnet18". Empty for a label that tells no models apart.
std::string kindOfLabel(const std::string& label) {
    std::string word = label.substr(0, label.find_first_of("0123456789"));
    if (namesArchitecture(word))
        return "architecture";
    return word != label && isOneOf(word, {"fold", "seed", "trial", "member", "client", "subject"}) ? word : "";
}

/// A "resnet" may be a "resnet18", and "fold01" is "fold1".
bool mayBeSameLabel(std::string_view first, std::string_view second) {
    const std::size_t a = std::min(first.find_first_of("0123456789"), first.size());
    const std::size_t b = std::min(second.find_first_of("0123456789"), second.size());
    const bool lacksNumber = a == first.size() || b == second.size();
    return first.substr(0, a) == second.substr(0, b) &&
           (lacksNumber || parseInteger(first.substr(a)) == parseInteger(second.substr(b)));
}

} // namespace

bool namesAnotherModel(std::string_view logPath, const Training& training) {
    std::map<std::string, bool> agreesByKind;
    for (const std::string& logged : labelsIn(fileName(logPath))) {
        const std::string kind = kindOfLabel(logged);
        for (const std::string& own : labelsIn(training.rows.front()->name)) {
            // The number after an architecture in a checkpoint's name may be its epoch.
            const std::string plain = kind == "architecture" ? own.substr(0, own.find_first_of("0123456789")) : own;
            if (!kind.empty() && kindOfLabel(own) == kind)
                agreesByKind[kind] |= mayBeSameLabel(logged, plain);
        }
    }
    return std::ranges::any_of(agreesByKind, [](const auto& kind) { return !kind.second; });
}

bool standsApart(const Checkpoint& checkpoint) {
    return isNamedBest(checkpoint.name) || isNamedLast(checkpoint.name) || isFixedName(checkpoint.name);
}

std::vector<Training> trainingsOf(Run& run) {
    std::map<std::string, std::vector<Checkpoint*>> byModel;
    for (Checkpoint& row : run.checkpoints) {
        if (row.holds == Holding::Model && !row.isVisitor && !row.problem)
            byModel[modelKeyOf(row, run)].push_back(&row);
    }
    std::vector<Training> trainings;
    for (const auto& [key, rows] : byModel)
        addTrainingsOfModel(rows, trainings);
    // Files without a counter, such as an exported graph, have no claim on a log's rows.
    const auto isCounted = [](const Training& one) { return std::ranges::any_of(one.rows, &Checkpoint::hasCounter); };
    if (std::ranges::any_of(trainings, isCounted))
        std::erase_if(trainings, [&](const Training& one) { return !isCounted(one); });
    if (trainings.size() > 1)
        findOwnWords(trainings);
    return trainings;
}

bool isNamedAfter(std::string_view logPath, const Training& training) {
    return std::ranges::any_of(labelsIn(fileName(logPath)),
                               [&](const std::string& word) { return training.ownWords.contains(word); });
}

} // namespace cairn
