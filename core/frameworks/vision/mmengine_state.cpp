#include "core/frameworks/vision/mmengine_state.h"

#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/frameworks/vision/python_config.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

using Texts = std::vector<std::string_view>;

/// None where the text is not understood, since the weights are sound all the same.
Value configOf(Value root, Arena& arena) try {
    return parsePythonConfig(root["meta"]["cfg"].string(), arena);
} catch (const Error&) {
    return {};
}

/// The hook takes one text or a list of them.
Texts textsOf(Value value) {
    if (value.kind() == Kind::String)
        return {value.string()};
    Texts texts;
    for (const Value& item : value.items())
        texts.push_back(item.string());
    return texts;
}

Value checkpointHookOf(Value config) {
    for (const Value& hook : config["custom_hooks"].items()) {
        if (!hook["save_best"].isNone())
            return hook;
    }
    return config["default_hooks"]["checkpoint"];
}

std::optional<Mode> modeByKeys(std::string_view metric, Texts rising, Texts falling) {
    if (rising.empty())
        rising = {"acc", "top", "AR@", "auc", "precision", "mAP", "mDice", "mIoU"};
    if (falling.empty())
        falling = {"loss"};
    const std::string name = lowercase(metric);
    const auto isWhole = [&](std::string_view key) { return equalsIgnoringCase(key, name); };
    const auto isPart = [&](std::string_view key) { return contains(name, lowercase(key)); };
    if (std::ranges::any_of(rising, isPart) && std::ranges::none_of(falling, isWhole))
        return Mode::Max;
    return std::ranges::any_of(falling, isPart) ? std::optional(Mode::Min) : std::nullopt;
}

std::vector<SavedBest> savedBestsOf(Value hook) {
    const Texts rules = textsOf(hook["rule"]);
    std::vector<SavedBest> bests;
    for (const std::string_view metric : textsOf(hook["save_best"])) {
        const std::string_view rule = rules.empty() ? "" : rules[std::min(bests.size(), rules.size() - 1)];
        SavedBest& best = bests.emplace_back();
        best.metric = metric == "auto" ? "" : metric;
        if (isOneOf(rule, {"greater", "less"}))
            best.mode = rule == "less" ? Mode::Min : Mode::Max;
        else
            best.mode = modeByKeys(best.metric, textsOf(hook["greater_keys"]), textsOf(hook["less_keys"]));
    }
    return bests;
}

ValidationPlan validationPlanOf(Value config) {
    const Value loop = config["train_cfg"];
    const auto countOf = [&](std::string_view key) {
        return std::clamp<std::int64_t>(loop[key].integer().value_or(0), 0, INT32_MAX);
    };
    ValidationPlan plan;
    plan.logsEpochs = config["default_hooks"]["logger"]["log_metric_by_epoch"].integer() != 0;
    if (countOf("max_iters") == 0)
        return plan;
    plan.first = countOf("val_begin");
    plan.last = countOf("max_iters");
    // The usual change of interval only adds a validation at the very end.
    const std::int64_t interval = countOf("val_interval");
    const auto comesEarlier = [&](const Value& change) {
        return change.at(0).integer() <= plan.last / interval * interval;
    };
    if (interval > 0 && std::ranges::none_of(loop["dynamic_intervals"].items(), comesEarlier))
        plan.interval = interval;
    return plan;
}

/// With several metrics, each key ends with the metric's name.
std::vector<RunningBest> runningBestsOf(Value info, SourceCache& cache) {
    constexpr std::string_view scoreKey = "best_score";
    constexpr std::size_t mostMetrics = 100;
    std::vector<RunningBest> bests;
    for (const Entry& entry : info.entries()) {
        const std::string_view key = entry.key.string();
        const auto score = key.starts_with(scoreKey) ? readScalar(entry.value, cache) : std::nullopt;
        if (!score || bests.size() == mostMetrics)
            continue;
        const std::string path = portablePath(info["best_ckpt" + std::string(key.substr(scoreKey.size()))].string());
        bests.push_back({std::string(fileName(path)), *score});
    }
    return bests;
}

} // namespace

MmengineState readMmengineState(Value root, SourceCache& cache) {
    constexpr std::string_view validation = "val/";
    Arena arena;
    const Value config = configOf(root, arena);
    MmengineState state;
    state.experiment = root["meta"]["experiment_name"].string();
    state.validationPlan = validationPlanOf(config);
    state.savedBests = savedBestsOf(checkpointHookOf(config));
    state.runningBests = runningBestsOf(root["message_hub"]["runtime_info"], cache);
    for (const Entry& entry : root["message_hub"]["log_scalars"].entries()) {
        if (const std::string_view key = entry.key.string(); key.starts_with(validation))
            state.validatedMetrics.emplace_back(key.substr(validation.size()));
    }
    return state;
}

Properties readMmengineSettings(Value root) {
    Arena arena;
    return flatten(configOf(root, arena));
}

std::optional<Mode> mmengineModeOf(std::string_view metric) {
    return modeByKeys(metric, {}, {});
}

} // namespace cairn
