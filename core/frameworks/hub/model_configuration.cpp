#include "core/frameworks/hub/model_configuration.h"

#include "core/base/text.h"
#include "core/document/json_text.h"
#include "core/document/json_value.h"
#include "core/document/value_editing.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

constexpr std::int64_t mostLabels = 1'000'000;

bool has(Value dict, std::string_view key) {
    return std::ranges::any_of(dict.entries(), [&](const Entry& entry) { return entry.key.string() == key; });
}

class Editor {
public:
    explicit Editor(Value original) : root_(parseJson(jsonText(original), arena_)) {}

    Value root() const { return root_; }

    void setDType(DType dtype) {
        const Value name = makeString(arena_, info(dtype).name);
        // The parts of a composite model each state their own.
        forEachSlot(root_, [&](Value& slot) {
            for (const std::string_view key : {"dtype", "torch_dtype"}) {
                if (isOneOf(slot[key].string(), {"float16", "bfloat16", "float32", "float64"}))
                    setMember(slot, key, name);
            }
        });
        if (has(root_, "model_type") && root_["dtype"].isNone() && root_["torch_dtype"].isNone())
            set(root_, "dtype", name);
    }

    void setArchitecture(std::string_view name) {
        const std::array names{makeString(arena_, name)};
        set(root_, "architectures", makeContainer(arena_, Kind::List, names));
    }

    void setLabels(std::int64_t count) {
        constexpr std::int64_t byDefault = 2;
        const std::int64_t stated = has(root_, "id2label") ? std::ssize(root_["id2label"].entries()) : byDefault;
        if (count == stated || count > mostLabels)
            return;
        const Value names = makeContainer(arena_, Kind::Dict);
        const Value numbers = makeContainer(arena_, Kind::Dict);
        for (std::int64_t label = 0; label < count; ++label) {
            const std::string name = "LABEL_" + std::to_string(label);
            addEntry(arena_, names, std::to_string(label), makeString(arena_, name));
            addEntry(arena_, numbers, name, Value(label));
        }
        set(root_, "id2label", names);
        set(root_, "label2id", numbers);
        erase({"num_labels", "_num_labels"});
    }

    /// A model with a vision tower keeps the settings of its language model apart.
    void setForText(std::string_view key, Value value) {
        if (root_["text_config"].kind() == Kind::Dict)
            set(root_["text_config"], key, value);
        set(root_, key, value);
    }

    /// diffusers writes the schedule of an average into the configuration that it saves with it.
    void dropAverageSchedule() {
        if (has(root_, "_class_name") && has(root_, "optimization_step"))
            erase({"decay", "min_decay", "optimization_step", "update_after_step", "use_ema_warmup", "inv_gamma",
                   "power"});
    }

private:
    void set(Value dict, std::string_view key, Value value) {
        if (has(dict, key))
            setMember(dict, key, value);
        else
            addEntry(arena_, dict, key, value);
    }

    void erase(std::initializer_list<std::string_view> keys) {
        std::erase_if(root_.container()->entries,
                      [&](const Entry& entry) { return isOneOf(entry.key.string(), keys); });
    }

    Arena arena_;
    Value root_;
};

} // namespace

ModelConfiguration::ModelConfiguration(const std::string& path, const Context& context)
    : path_(fileInfo(path, context).type == FileType::Folder ? joinPath(path, fileName) : path) {
    if (fileInfo(path_, context).type != FileType::Regular)
        return;
    document_ = readJsonFile(path_, context);
    if (root().kind() != Kind::Dict)
        throw Error(ErrorCode::Corrupt, "a configuration has to be a JSON object", path_);
    isPlainText_ = openFile(path_, context).source->readString(0, 1) == "{";
}

bool ModelConfiguration::describesModel() const {
    const auto isStated = [&](std::string_view key) { return !root()[key].isNone(); };
    return std::ranges::any_of(std::array{"model_type", "architectures", "_class_name", "pretrained_cfg"}, isStated);
}

std::optional<bool> ModelConfiguration::tiesEmbeddings() const {
    for (const Value settings : {root(), root()["text_config"]}) {
        if (const auto stated = settings["tie_word_embeddings"].integer())
            return *stated != 0;
    }
    return std::nullopt;
}

std::string_view ModelConfiguration::weightsFile() const {
    const bool isOfDiffusers = !root()["_class_name"].isNone() && modelType().empty();
    return isOfDiffusers ? "diffusion_pytorch_model.safetensors" : "model.safetensors";
}

std::optional<std::string> ModelConfiguration::textWith(const ConfigurationChanges& changes) const {
    Editor editor(root());
    // A quantized model states the dtype that it computes in, which its tensors do not show.
    if (changes.dtype && !isQuantized())
        editor.setDType(*changes.dtype);
    if (!changes.architecture.empty())
        editor.setArchitecture(changes.architecture);
    if (changes.labels)
        editor.setLabels(*changes.labels);
    if (changes.vocabulary)
        editor.setForText("vocab_size", Value(*changes.vocabulary));
    if (changes.untiesEmbeddings)
        editor.setForText("tie_word_embeddings", Value(false));
    editor.dropAverageSchedule();
    if (isPlainText_ && jsonText(editor.root()) == jsonText(root()))
        return std::nullopt;
    return indentedJsonText(editor.root());
}

} // namespace cairn
