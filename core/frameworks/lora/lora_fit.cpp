#include "core/frameworks/lora/lora_fit.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/frameworks/lora/base_names.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr const char* headName = "lm_head.weight";

[[noreturn]] void refuseBase(const std::string& cause) {
    throw Error(ErrorCode::Usage, "this is not the adapter's base: " + cause, {}, {Remedy::GiveBase});
}

std::string_view moduleOf(std::string_view weightName) {
    return weightName.substr(0, weightName.rfind('.'));
}

std::string_view leafOf(std::string_view module) {
    return module.substr(module.rfind('.') + 1);
}

bool isTokenEmbedding(const Weight& weight) {
    return weight.name.ends_with(".weight") && weight.tensor->shape.size() == 2 &&
           isOneOf(leafOf(moduleOf(weight.name)),
                   {"embed_tokens", "wte", "word_embeddings", "tok_embeddings", "embed_in", "tokens_embed", "shared"});
}

std::string withoutDigits(std::string name) {
    std::erase_if(name, isDigit);
    return name;
}

/// "BertForSequenceClassification" for "BertForMaskedLM", or "" for a task that brings no head of its own.
std::string architectureFor(std::string_view task, std::string_view base) {
    std::size_t stem = base.rfind("For");
    for (const std::string_view ending : {"LMHeadModel", "Model"}) {
        if (stem == std::string_view::npos && base.ends_with(ending))
            stem = base.size() - ending.size();
    }
    for (const auto& [known, ending] : {std::pair{"SEQ_CLS", "ForSequenceClassification"},
                                        {"TOKEN_CLS", "ForTokenClassification"},
                                        {"QUESTION_ANS", "ForQuestionAnswering"}}) {
        if (task == known && stem != std::string_view::npos)
            return std::string(base.substr(0, stem)) + ending;
    }
    return {};
}

class Fitter {
public:
    Fitter(const Lora& lora, WeightList base, const ModelConfiguration& configuration)
        : lora_(lora), configuration_(configuration), result_{std::move(base)}, weights_(result_.weights),
          names_(weights_, lora), storedCount_(weights_.size()) {}

    FittedLora run() {
        if (configuration_.isQuantized())
            throw Error(ErrorCode::Unsupported, "it is quantized, and an update can be added only to plain weights", {},
                        {Remedy::GiveBase});
        chooseArchitecture();
        tieHead();
        for (const LoraReplacement& replacement : lora_.replacements)
            replace(replacement);
        for (const LoraUpdate& update : lora_.updates)
            fit(update);
        orientSquares();
        requireAllTargetsUpdated();
        settleEmbedding();
        dropOldHead();
        return std::move(result_);
    }

private:
    std::string_view architecture() const {
        return result_.changes.architecture.empty() ? configuration_.architecture() : result_.changes.architecture;
    }

    void chooseArchitecture() {
        const auto isNew = [&](const LoraReplacement& one) { return one.isOwnCopy && !names_.find("", one.name); };
        std::string wanted = architectureFor(lora_.task, configuration_.architecture());
        if (wanted.empty() && contains(lora_.modelClass, "For") && std::ranges::any_of(lora_.replacements, isNew))
            wanted = lora_.modelClass;
        if (wanted != configuration_.architecture())
            result_.changes.architecture = wanted;
    }

    bool predictsTokens() const {
        const auto isNamed = [&](std::string_view ending) { return architecture().ends_with(ending); };
        return std::ranges::any_of(std::array{"CausalLM", "LMHeadModel", "ConditionalGeneration", "MaskedLM"},
                                   isNamed) ||
               isOneOf(lora_.task, {"CAUSAL_LM", "SEQ_2_SEQ_LM"});
    }

    /// A file leaves out the head that shares the embedding's tensor, but the adapter may change either.
    void tieHead() {
        if (std::ranges::count_if(weights_, isTokenEmbedding) == 0)
            return;
        embedding_ = std::ranges::find_if(weights_, isTokenEmbedding) - weights_.begin();
        vocabulary_ = weights_[*embedding_].tensor->shape.front();
        if (!predictsTokens() || configuration_.tiesEmbeddings() == false)
            return;
        const std::optional<std::size_t> stored = names_.find("", headName);
        const auto storageOf = [&](std::size_t i) {
            const Storage* storage = weights_[i].tensor->storage;
            return storage != nullptr ? &storage->resolved() : nullptr;
        };
        if (stored && !configuration_.tiesEmbeddings() && storageOf(*stored) != storageOf(*embedding_))
            return;
        head_ = stored ? *stored : append(headName, nullptr);
        weights_[*head_].tensor = weights_[*embedding_].tensor;
    }

    std::size_t append(const std::string& name, const Tensor* tensor) {
        // It joins the largest of the base's files, and not a small module in a subfolder.
        const auto sizeOfFile = [](const Weight& weight) { return weight.file->tensors.size(); };
        weights_.push_back({name, name, tensor, std::ranges::max_element(weights_, {}, sizeOfFile)->file});
        names_.add(weights_.back(), weights_.size() - 1);
        return weights_.size() - 1;
    }

    void replace(const LoraReplacement& replacement) {
        const std::optional<std::size_t> found = names_.find("", replacement.name);
        const std::size_t position = found ? *found : append(replacement.name, replacement.tensor);
        const Dims before = weights_[position].tensor->shape;
        const Dims after = replacement.tensor->shape;
        // A vocabulary or a set of labels may have grown, and nothing else.
        if (before.size() != after.size() ||
            (!before.empty() && !std::ranges::equal(before.subspan(1), after.subspan(1))))
            refuseBase(fmt::format("{} is {} here, and {} in the adapter", weights_[position].name, formatShape(before),
                                   formatShape(after)));
        if (replacement.isOwnCopy)
            changedAlone_.insert(position);
        else if (head_ && embedding_ && (position == *head_ || position == *embedding_))
            replaceUnlessCopied(position == *head_ ? *embedding_ : *head_, replacement.tensor);
        weights_[position].tensor = replacement.tensor;
        result_.replaced.insert(position);
        const bool isClassifier = replacement.isOwnCopy && after.size() == 2 &&
                                  architecture().ends_with("Classification") &&
                                  (contains(replacement.name, "classifier") || contains(replacement.name, "score"));
        if (isClassifier && !contains(replacement.name, "pre_") && !contains(replacement.name, ".dense."))
            result_.changes.labels = after.front();
    }

    void replaceUnlessCopied(std::size_t position, const Tensor* tensor) {
        if (changedAlone_.contains(position))
            return;
        weights_[position].tensor = tensor;
        result_.replaced.insert(position);
    }

    void fit(const LoraUpdate& update) {
        const std::optional<std::size_t> position = names_.find(update);
        const std::string module = shortened(update.module, 200);
        if (!position)
            refuseBase("it has no weight for " + module);
        if (!updated_.insert(*position).second)
            refuseBase("two updates fit " + weights_[*position].name);
        changedAlone_.insert(*position);
        const Tensor& weight = *weights_[*position].tensor;
        std::vector<std::int64_t> wanted(update.down->shape.begin(), update.down->shape.end());
        wanted.front() = update.up->shape.front();
        const bool fitsAsItIs = !update.isEmbedding && std::ranges::equal(weight.shape, wanted);
        const bool fitsTransposed =
            wanted.size() == 2 && std::ranges::equal(weight.shape, std::array{wanted[1], wanted[0]});
        if (!fitsAsItIs && !fitsTransposed)
            refuseBase(fmt::format("{} is {}, and its update {}", weights_[*position].name, formatShape(weight.shape),
                                   formatShape(wanted)));
        for (const Tensor* perOutput : {update.magnitude, update.bias}) {
            if (perOutput != nullptr && perOutput->elementCount != wanted.front())
                throwCorrupt("the adapter's tensors for " + module + " disagree on the number of its outputs");
        }
        FittedUpdate& fitted = result_.updates.emplace_back(FittedUpdate{&update, *position, {}, !fitsAsItIs});
        if (update.bias != nullptr)
            fitted.bias = biasFor(update);
        if (fitsAsItIs && fitsTransposed)
            squares_.push_back(result_.updates.size() - 1);
        else if (wanted.size() == 2 && !update.isEmbedding)
            orientations_.insert(fitted.isTransposed);
    }

    std::size_t biasFor(const LoraUpdate& update) const {
        const std::optional<std::size_t> bias = names_.find(update.component, update.module + ".bias");
        if (!bias || weights_[*bias].tensor->elementCount != update.bias->elementCount)
            throw Error(ErrorCode::Unsupported, shortened(update.module, 200) + " has no bias to add the adapter's to");
        return *bias;
    }

    /// A square weight does not show which way round it is, and one setting stands for all the layers.
    void orientSquares() {
        const bool hasConv1D =
            isOneOf(configuration_.modelType(), {"gpt2", "openai-gpt", "imagegpt", "decision_transformer", "clvp"});
        orientations_.insert(lora_.isTransposed);
        for (const std::size_t square : squares_) {
            FittedUpdate& fitted = result_.updates[square];
            const std::string& module = fitted.update->module;
            if (hasConv1D)
                fitted.isTransposed = isOneOf(leafOf(module), {"c_attn", "q_attn", "c_proj", "c_fc"});
            else if (orientations_.size() == 1)
                fitted.isTransposed = lora_.isTransposed;
            else
                throw Error(ErrorCode::Unsupported,
                            "the adapter mixes Linear and Conv1D layers, and nothing says which the square " +
                                shortened(module, 200) + " is");
        }
    }

    /// A deeper model of the same width has every weight that the adapter asks for.
    void requireAllTargetsUpdated() const {
        std::set<std::string> kinds;
        for (const std::size_t position : updated_)
            kinds.insert(withoutDigits(weights_[position].name));
        for (std::size_t i = 0; i < storedCount_ && lora_.targets; ++i) {
            const std::string& name = weights_[i].name;
            if (!updated_.contains(i) && kinds.contains(withoutDigits(name)) && weights_[i].tensor->shape.size() > 1 &&
                lora_.targets(moduleOf(names_.trainedName(name))))
                refuseBase("the adapter's targets include " + name + ", but it has no update for that");
        }
    }

    /// The adapter was trained with its change on one side of the tie alone, so the merged model needs two tensors.
    void settleEmbedding() {
        if (!embedding_)
            return;
        if (const std::int64_t rows = weights_[*embedding_].tensor->shape.front(); rows != vocabulary_)
            result_.changes.vocabulary = rows;
        const bool isChanged = changedAlone_.contains(*embedding_) || (head_ && changedAlone_.contains(*head_));
        const bool hasOtherTies = configuration_.isEncoderDecoder() || (head_ && architecture().ends_with("MaskedLM"));
        if (isChanged && hasOtherTies && (head_ || changedAlone_.contains(*embedding_)))
            throw Error(ErrorCode::Unsupported, "the adapter changes " + weights_[*embedding_].name +
                                                    " or its head alone, and this model cannot have them untied");
        if (!head_)
            return;
        result_.changes.untiesEmbeddings = isChanged;
        if (!isChanged && *head_ >= storedCount_)
            weights_[*head_].tensor = nullptr;
    }

    void dropOldHead() {
        for (std::size_t i = 0; i < storedCount_ && !result_.changes.architecture.empty(); ++i) {
            const std::string& name = weights_[i].name;
            const bool isHead = name.starts_with("cls.") || name.starts_with("lm_head.") || name.starts_with("vocab_");
            if (isHead && !changedAlone_.contains(i)) {
                weights_[i].tensor = nullptr;
                result_.dropped.push_back(name);
            }
        }
    }

    const Lora& lora_;
    const ModelConfiguration& configuration_;
    FittedLora result_;
    WeightList& weights_;
    BaseNames names_;
    std::size_t storedCount_;
    std::optional<std::size_t> embedding_;
    std::optional<std::size_t> head_; ///< Set only where it is tied to the embedding.
    std::int64_t vocabulary_ = 0;
    std::set<std::size_t> updated_;
    std::set<std::size_t> changedAlone_; ///< Updated, or replaced by a copy that was trained apart.
    std::vector<std::size_t> squares_;   ///< Positions among the updates.
    std::set<bool> orientations_;        ///< Of the linear layers that show theirs.
};

} // namespace

FittedLora fitLora(const Lora& lora, WeightList base, const ModelConfiguration& configuration) {
    return Fitter(lora, std::move(base), configuration).run();
}

} // namespace cairn
