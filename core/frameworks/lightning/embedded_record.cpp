#include "core/frameworks/lightning/embedded_record.h"

#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/document/value_editing.h"
#include "core/frameworks/lightning/best_k_file.h"
#include "core/frameworks/lightning/lightning_trainings.h"
#include "core/runs/ranking/best_k.h"
#include "core/runs/ranking/ranking.h"
#include "core/storage/path.h"

#include <cmath>

namespace cairn {
namespace {

class Corrector {
public:
    Corrector(Document& document, const Checkpoint& checkpoint, const Run& run, const Context& context)
        : arena_(document.arena), checkpoint_(checkpoint), run_(run), names_(run),
          folder_(canonicalPath(checkpoint.path.substr(0, checkpoint.path.size() - checkpoint.name.size()), context)),
          cache_(context) {}

    void correct(const Entry& callback) {
        const Value state = callback.value;
        if (!state["dirpath"].string().empty())
            setPath(state, "dirpath", folder_);
        Container* record = membersOf(state["best_k_models"]);
        if (record != nullptr && dropMissingFiles(state, *record))
            rankAgain(callback, *record);
        for (const std::string_view key : {"best_model_path", "kth_best_model_path", "last_model_path"}) {
            if (const std::string path = presentPath(state[key]); !path.empty())
                setPath(state, key, path);
        }
    }

    std::optional<std::string> description() const {
        if (missingFiles_ == 0 && !hasMoved_)
            return std::nullopt;
        return describeRepair(missingFiles_, hasMoved_);
    }

private:
    std::string presentPath(Value recorded) const {
        const Checkpoint* named = names_.resolve(recorded.string());
        return named != nullptr ? joinPath(folder_, named->name) : "";
    }

    void setPath(Value state, std::string_view key, const std::string& path) {
        hasMoved_ = hasMoved_ || state[key].string() != path;
        setMember(state, key, makeString(arena_, path));
    }

    bool dropMissingFiles(Value state, Container& record) {
        const auto current = readScalar(state["current_score"], cache_);
        const bool isOwn = current == checkpoint_.score(std::string(state["monitor"].string()));
        const std::size_t missing = std::erase_if(record.entries, [&](const Entry& entry) {
            if (!presentPath(entry.key).empty())
                return false;
            // Without its entry, another file's score could pass for this one's.
            if (!isOwn && readScalar(entry.value, cache_) == current)
                setMember(state, "current_score", {});
            return true;
        });
        for (Entry& entry : record.entries) {
            const std::string path = presentPath(entry.key);
            hasMoved_ = hasMoved_ || entry.key.string() != path;
            entry.key = makeString(arena_, path);
        }
        missingFiles_ += missing;
        return missing > 0;
    }

    void rankAgain(const Entry& callback, const Container& record) {
        const Value state = callback.value;
        const std::string_view key = callback.key.string();
        const std::string monitor(state["monitor"].string());
        auto mode = monitor == run_.monitor ? run_.mode : directionOf(run_, monitor);
        if (contains(key, "'mode': "))
            mode = contains(key, "'mode': 'max'") ? Mode::Max : Mode::Min;
        if (!mode)
            throw Error(ErrorCode::Usage, "whether a lower or a higher " + monitor + " is better is unknown",
                        checkpoint_.path, {Remedy::Mode});
        const bool isMax = mode == Mode::Max;
        const auto badness = [&](const Entry& entry) {
            const double score = readScalar(entry.value, cache_).value_or(NAN);
            if (std::isnan(score))
                return HUGE_VAL;
            return isMax ? -score : score;
        };
        const Entry none{makeString(arena_, ""), {}};
        const bool isEmpty = record.entries.empty();
        const Entry best = isEmpty ? none : std::ranges::min(record.entries, {}, badness);
        const Entry worst = isEmpty ? none : std::ranges::max(record.entries, {}, badness);
        setMember(state, "best_model_path", best.key);
        setMember(state, "best_model_score", best.value);
        setMember(state, "kth_best_model_path", worst.key);
        if (!isEmpty)
            setMember(state, "kth_value", worst.value);
    }

    Arena& arena_;
    const Checkpoint& checkpoint_;
    const Run& run_;
    RecordedNames names_;
    std::string folder_;
    SourceCache cache_;
    std::size_t missingFiles_ = 0;
    bool hasMoved_ = false;
};

} // namespace

bool embedsRecord(const Checkpoint& checkpoint) {
    const LightningState* state = lightningStateOf(checkpoint);
    return state != nullptr && !state->callbacks.empty();
}

std::optional<std::string> repairEmbeddedRecord(Document& document, const Checkpoint& checkpoint, const Run& run,
                                                const Context& context) {
    // The files of a callback that saves elsewhere are not missing, so where the folder is in doubt nothing changes.
    const auto home = homeFolderOf(checkpoint, context);
    Corrector corrector(document, checkpoint, run, context);
    for (const Entry& callback : document.root["callbacks"].entries()) {
        if (callback.value["best_model_path"].kind() == Kind::String && callback.value["dirpath"].string() == home)
            corrector.correct(callback);
    }
    return corrector.description();
}

} // namespace cairn
