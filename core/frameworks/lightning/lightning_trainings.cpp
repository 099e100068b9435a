#include "core/frameworks/lightning/lightning_trainings.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/runs/ranking/best_k.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// Each costs a second reading of one file's record.
constexpr std::size_t mostTrainings = 50;

std::size_t sharedEnd(std::string_view a, std::string_view b) {
    const auto left = split(a, '/');
    const auto right = split(b, '/');
    return static_cast<std::size_t>(std::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend()).first -
                                    left.rbegin());
}

/// Lightning appends "-v1" and so on to a name that is taken, and old releases start at "-v0". Gives 0 without one.
std::int64_t versionOf(std::string_view path) {
    const std::string_view stem = fileStem(path);
    const std::size_t mark = stem.rfind("-v");
    if (mark == std::string_view::npos)
        return 0;
    const auto version = parseInteger(stem.substr(mark + 2));
    return version ? *version + 1 : 0;
}

std::string withoutVersion(const std::string& name) {
    return versionOf(name) == 0 ? name : name.substr(0, name.rfind("-v")) + fileSuffix(name);
}

struct Save {
    Checkpoint* row = nullptr;
    std::set<std::string> monitors; ///< Of the callbacks that save here.
    bool isInTopK = false;
    bool isByCallback = false;
    std::optional<std::int64_t> lastVersion; ///< Of the `last.ckpt` that its training writes.
    std::optional<std::size_t> training;
};

Save describe(Checkpoint& row, const Context& context) {
    Save save{&row};
    const auto home = homeFolderOf(row, context);
    for (const CallbackState& callback : lightningStateOf(row)->callbacks) {
        if (!savesHere(callback, home))
            continue;
        if (!callback.monitor.empty())
            save.monitors.insert(callback.monitor);
        save.isInTopK = save.isInTopK || callback.listedScore;
        save.isByCallback = save.isByCallback || callback.namesFile(row.name);
        if (!callback.lastPath.empty())
            save.lastVersion = std::max(save.lastVersion.value_or(0), versionOf(portablePath(callback.lastPath)));
    }
    return save;
}

bool haveSameWeights(const Checkpoint& a, const Checkpoint& b) {
    return a.step == b.step && a.fingerprint == b.fingerprint;
}

/// A top-k callback deletes what leaves its record, so the files that the newest record lists are one training, and a
/// top-k file that it does not list is of another.
class TrainingFinder {
public:
    explicit TrainingFinder(Run& run, const Context& context) : names_(run) {
        for (Checkpoint& row : run.checkpoints) {
            if (lightningStateOf(row) != nullptr && !row.problem)
                saves_.push_back(describe(row, context));
        }
        std::ranges::stable_sort(saves_, std::greater(), [](const Save& save) { return save.row->step; });
        for (Save& save : saves_)
            saveOf_[save.row] = &save;
    }

    void run(const Context& context) {
        for (Save& save : saves_) {
            if (save.isInTopK && !save.training && newestSaves_.size() < mostTrainings)
                claimByRecord(save, context);
        }
        std::map<std::size_t, std::int64_t> lastVersions;
        for (const Save& save : saves_) {
            if (save.training && save.lastVersion)
                lastVersions.emplace(*save.training, *save.lastVersion);
        }
        for (Save& save : saves_) {
            if (!save.isInTopK && save.isByCallback)
                save.training = onlyTrainingThatFits(save, lastVersions);
        }
        label();
    }

private:
    std::vector<Save*> listedBy(const Save& newest, const Context& context) const {
        std::vector<Save*> listed;
        try {
            for (const RecordedScore& entry : readOwnRecord(*newest.row, context)) {
                const auto found = saveOf_.find(names_.resolve(entry.path));
                if (found == saveOf_.end() || !entry.score)
                    continue;
                const auto& callbacks = lightningStateOf(*found->second->row)->callbacks;
                if (std::ranges::any_of(callbacks, [&](const auto& own) { return own.listedScore == entry.score; }))
                    listed.push_back(found->second);
            }
        } catch (const Error&) {
            // It is then a training of its own, and the run's warnings tell of the file.
            return {};
        }
        return listed;
    }

    void claimByRecord(Save& newest, const Context& context) {
        const std::vector<Save*> listed = listedBy(newest, context);
        // The record of a file that one callback saved misses what the next saved at the same step.
        for (const Save* other : listed) {
            if (!newest.training)
                newest.training = other->training;
        }
        for (const Save* other : newestSaves_) {
            if (!newest.training && haveSameWeights(*newest.row, *other->row))
                newest.training = other->training;
        }
        if (!newest.training) {
            newest.training = newestSaves_.size();
            newestSaves_.push_back(&newest);
        }
        for (Save* other : listed) {
            if (!other->training)
                other->training = newest.training;
        }
    }

    std::optional<std::size_t> onlyTrainingThatFits(const Save& save,
                                                    const std::map<std::size_t, std::int64_t>& lastVersions) const {
        std::vector<std::size_t> fitting;
        for (std::size_t training = 0; training < newestSaves_.size(); ++training) {
            const Save& newest = *newestSaves_[training];
            const auto version = lastVersions.find(training);
            const bool writesOtherLast =
                save.lastVersion && version != lastVersions.end() && version->second != save.lastVersion;
            if (save.monitors == newest.monitors && !writesOtherLast && save.row->settings == newest.row->settings)
                fitting.push_back(training);
        }
        return fitting.size() == 1 ? std::optional(fitting.front()) : std::nullopt;
    }

    /// A version shows a later training only where the name was taken by a file of another.
    std::int64_t generationOf(const Save& save) const {
        const auto twin = saveOf_.find(names_.resolve(withoutVersion(save.row->name)));
        if (twin == saveOf_.end() || twin->second == &save)
            return save.lastVersion.value_or(0);
        const Save& other = *twin->second;
        const bool isOtherTraining = save.training || other.training
                                         ? save.training != other.training
                                         : other.row->step >= save.row->step && !haveSameWeights(*other.row, *save.row);
        return std::max(save.lastVersion.value_or(0), isOtherTraining ? versionOf(save.row->name) : 0);
    }

    void label() {
        std::map<std::size_t, std::int64_t> generations;
        for (const Save& save : saves_) {
            save.row->generation = generationOf(save);
            if (save.training)
                generations[*save.training] = std::max(generations[*save.training], save.row->generation);
        }
        for (const Save& save : saves_) {
            Checkpoint& row = *save.row;
            row.isVouchedFor = save.training.has_value();
            if (save.training)
                row.generation = generations[*save.training];
            // With one training there is nothing to tell apart.
            if (save.training && newestSaves_.size() > 1)
                row.training = fmt::format("record {}", *save.training);
            else
                row.training =
                    fmt::format("settings {}", save.training ? newestSaves_.front()->row->settings : row.settings);
        }
    }

    RecordedNames names_;
    std::vector<Save> saves_; ///< The highest step first.
    std::map<const Checkpoint*, Save*> saveOf_;
    std::vector<const Save*> newestSaves_; ///< Of each training, the top-k save with the highest step.
};

} // namespace

std::optional<std::string> homeFolderOf(const Checkpoint& checkpoint, const Context& context) {
    const std::vector<CallbackState>& callbacks = lightningStateOf(checkpoint)->callbacks;
    std::set<std::string> folders;
    for (const CallbackState& callback : callbacks)
        folders.insert(callback.folder);
    if (folders.size() < 2)
        return folders.empty() ? "" : *folders.begin();
    const std::string here =
        canonicalPath(checkpoint.path.substr(0, checkpoint.path.size() - checkpoint.name.size()), context);
    std::map<std::pair<std::size_t, bool>, std::set<std::string>> byFit;
    for (const CallbackState& callback : callbacks)
        byFit[{sharedEnd(portablePath(callback.folder), here), callback.namesFile(checkpoint.name)}].insert(
            callback.folder);
    const std::set<std::string>& likeliest = byFit.rbegin()->second;
    return likeliest.size() == 1 ? std::optional(*likeliest.begin()) : std::nullopt;
}

bool savesHere(const CallbackState& callback, const std::optional<std::string>& home) {
    return !home || callback.folder == *home;
}

void separateTrainings(Run& run, const Context& context) {
    TrainingFinder(run, context).run(context);
}

} // namespace cairn
