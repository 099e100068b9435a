#include "core/runs/contents/details.h"

#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/runs/frameworks.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// A state dict does not name its class, but each class has settings of its own.
struct Signature {
    std::string_view key;
    std::string_view name;
};

constexpr std::array optimizerSignatures{
    Signature{"amsgrad", "Adam or AdamW"}, Signature{"nesterov", "SGD"},         Signature{"centered", "RMSprop"},
    Signature{"rho", "Adadelta"},          Signature{"lr_decay", "Adagrad"},     Signature{"momentum_decay", "NAdam"},
    Signature{"history_size", "LBFGS"},    Signature{"decay_rate", "Adafactor"}, Signature{"betas", "Adam-like"},
};
constexpr std::array schedulerSignatures{
    Signature{"_schedulers", "SequentialLR or ChainedScheduler"},
    Signature{"T_0", "CosineAnnealingWarmRestarts"},
    Signature{"T_max", "CosineAnnealingLR"},
    Signature{"patience", "ReduceLROnPlateau"},
    Signature{"total_steps", "OneCycleLR"},
    Signature{"step_size", "StepLR"},
    Signature{"milestones", "MultiStepLR"},
    Signature{"lr_lambdas", "LambdaLR"},
    Signature{"start_factor", "LinearLR"},
    Signature{"power", "PolynomialLR"},
    Signature{"max_lrs", "CyclicLR"},
    Signature{"gamma", "ExponentialLR"},
    Signature{"factor", "ConstantLR"},
};

std::string classOf(Value settings, std::span<const Signature> signatures) {
    const auto found =
        std::ranges::find_if(signatures, [&](const Signature& signature) { return !settings[signature.key].isNone(); });
    return found == signatures.end() ? "unknown" : std::string(found->name);
}

class Describer {
public:
    Describer(std::span<const Framework* const> conventions, Properties& out, const Context& context)
        : out_(out), cache_(context) {
        for (const Framework* framework : conventions)
            versionKeys_.insert(versionKeys_.end(), framework->versionKeys.begin(), framework->versionKeys.end());
    }

    void addPart(const Part& part) {
        const Document& document = *part.document;
        const Value root = document.root;
        if (addAsItsWriterDoes(part))
            return;
        // Every rank of a sharded optimizer has the same settings.
        if (optimizers_ == 0) {
            for (const OptimizerState& optimizer : findOptimizers(root))
                addOptimizer(optimizer.value["param_groups"]);
        }
        if (part.role == FileRole::State && fileName(document.path).starts_with("scheduler"))
            addScheduler(root);
        for (const Entry& entry : root.entries())
            addEntry(entry.key.string(), entry.value);
    }

private:
    void add(const std::string& name, Property::Data value) {
        if (std::ranges::find(out_, name, &Property::name) == out_.end())
            out_.push_back({name, std::move(value)});
    }

    void addNumber(const std::string& name, Value value) {
        if (auto number = shownNumber(value, cache_))
            add(name, std::move(*number));
    }

    static std::string numbered(std::string_view name, int& count) {
        return ++count == 1 ? std::string(name) : fmt::format("{}_{}", name, count);
    }

    void addOptimizer(Value groups) {
        const Value first = groups.at(0);
        const std::string name = numbered("optimizer", optimizers_);
        const std::string suffix = name.substr(std::string_view("optimizer").size());
        std::string kind = classOf(first, optimizerSignatures);
        if (const auto decoupled = first["decoupled_weight_decay"].integer(); decoupled && !first["amsgrad"].isNone())
            kind = *decoupled != 0 ? "AdamW" : "Adam";
        add(name, kind);
        addNumber("learning_rate" + suffix, first["lr"]);
        for (std::size_t group = 1; group < std::min<std::size_t>(groups.items().size(), 8); ++group) {
            if (groups.at(group)["lr"].number() != first["lr"].number())
                addNumber(fmt::format("learning_rate{}_group_{}", suffix, group), groups.at(group)["lr"]);
        }
        for (const std::string_view key : {"weight_decay", "momentum"}) {
            if (first[key].number().value_or(0) != 0)
                addNumber(std::string(key) + suffix, first[key]);
        }
    }

    void addScheduler(Value state) {
        if (state["last_epoch"].isNone() || schedulers_ == 8)
            return;
        const std::string name = numbered("scheduler", schedulers_);
        add(name, classOf(state, schedulerSignatures));
        addNumber(name + "_steps", state["last_epoch"]);
    }

    void addEntry(std::string_view key, Value value) {
        if (const auto version = std::ranges::find(versionKeys_, key, &NamedKey::key); version != versionKeys_.end()) {
            add(std::string(version->name), std::string(value.string()));
        } else if (key == "best_metric") {
            addNumber("best_metric", value);
        } else if (key.ends_with("param_groups.0.lr")) {
            addNumber("learning_rate", value);
        } else if (contains(key, "sched")) {
            addScheduler(value);
            for (const Value& item : value.items())
                addScheduler(item);
        } else if (value.entries().size() < 16 && !value["growth_factor"].isNone()) {
            addNumber("loss_scale", value["scale"]);
        }
    }

    bool addAsItsWriterDoes(const Part& part) {
        const Framework* writer = part.dialect.writer;
        if (writer == nullptr || writer->describeOptimizer == nullptr)
            return false;
        const std::optional<Properties> described = writer->describeOptimizer(*part.document, cache_);
        if (!described)
            return false;
        for (const Property& property : *described)
            add(property.name, property.value);
        return true;
    }

    Properties& out_;
    std::vector<NamedKey> versionKeys_;
    SourceCache cache_;
    int optimizers_ = 0;
    int schedulers_ = 0;
};

} // namespace

std::optional<Property::Data> shownNumber(Value value, SourceCache& cache) try {
    if (const auto whole = value.integer())
        return *whole;
    if (const auto number = readScalar(value, cache))
        return *number;
    return std::nullopt;
} catch (const Error& error) {
    return error.cause();
}

Properties describeTrainState(const Checkpoint& checkpoint, const Contents& contents, const Frameworks& frameworks,
                              const Context& context) {
    Properties state;
    if (checkpoint.epoch) {
        const auto whole = wholeNumber(*checkpoint.epoch);
        state.push_back({"epoch", whole ? Property::Data(*whole) : *checkpoint.epoch});
    }
    if (checkpoint.step)
        state.push_back({"step", *checkpoint.step});
    Describer describer(frameworks.conventionsFor(checkpoint.family), state, context);
    for (const Part& part : contents.parts)
        describer.addPart(part);
    if (const auto rate = checkpoint.score("lr");
        rate && std::ranges::find(state, "learning_rate", &Property::name) == state.end())
        state.push_back({"learning_rate", *rate});
    return state;
}

} // namespace cairn
