#include "library/savers/guard_keeper.h"

#include "core/base/clock.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/runs/ranking/ranking.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "library/savers/earlier_run.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace cairn {
namespace {

constexpr std::string_view saverName = "guard";
constexpr double lowestRate = 5e-6;

double secondsSince(std::chrono::steady_clock::time_point start) {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace

GuardKeeper::GuardKeeper(train::GuardOptions options, std::vector<double> learningRates, Fillers fill)
    : options_(std::move(options)), writes_(isRankZero(options_.rank)), fill_(std::move(fill)),
      givenRates_(std::move(learningRates)), learningRates_(givenRates_), monitor_(options_.monitor) {
    if (!isOneOf(options_.mode, {"min", "max", "auto"}))
        throw Error(ErrorCode::Usage, "the mode is \"" + options_.mode + "\", but must be min, max or auto");
    if (options_.patience < 0 || !(options_.maxGradientNorm.value_or(1) > 0))
        throw Error(ErrorCode::Usage, "patience must be 0 or more, and maxGradientNorm more than 0");
    pickUp();
}

std::string GuardKeeper::pathOf(std::string_view stem) const {
    return joinPath(options_.root, fmt::format("train/{}.pkl", stem));
}

void GuardKeeper::pickUp() {
    const auto saved = readSaverState(statePath(), saverName, context_);
    if (!saved)
        return;
    for (const auto& [key, events] : {std::pair{"epochs", &epochs_}, {"validations", &validations_}}) {
        for (const Value& item : saved->state[key].items())
            events->push_back({{item.at(0).integer().value_or(0), item.at(1).integer().value_or(0)},
                               item.at(2).number().value_or(NAN)});
    }
    const auto rates = saved->state["learning_rates"].items();
    for (std::size_t i = 0; i < rates.size() && rates.size() == learningRates_.size(); ++i)
        learningRates_[i] = rates[i].number().value_or(0);
    monitor_ = monitor_.empty() ? saved->state["monitor"].string() : monitor_;
}

void GuardKeeper::saveState() const {
    const auto fillAll = [this](Arena& arena, Value root) {
        addEntry(arena, root, "epoch", Value(position_.epoch));
        addEntry(arena, root, "global_step", Value(position_.step));
        fill_.state(arena, root);
        const Value state = addSaverState(arena, root, saverName);
        for (const auto& [key, events] : {std::pair{"epochs", &epochs_}, {"validations", &validations_}}) {
            std::vector<Value> items;
            for (const auto& [position, value] : *events)
                items.push_back(makeContainer(arena, Kind::Tuple,
                                              std::array{Value(position.epoch), Value(position.step), Value(value)}));
            addEntry(arena, state, key, makeContainer(arena, Kind::List, items));
        }
        const std::vector<Value> rates(learningRates_.begin(), learningRates_.end());
        addEntry(arena, state, "learning_rates", makeContainer(arena, Kind::List, rates));
        addEntry(arena, state, "monitor", makeString(arena, monitor_));
    };
    const auto write = [&](const std::string& staged) {
        writeDict(staged, fillAll, context_);
        if (const std::string damage = damageOf(staged, context_); !damage.empty())
            throw Error(ErrorCode::Corrupt, "it was not replaced, since " + damage);
        if (!readSaverState(statePath(), saverName, context_))
            setAside(statePath(), context_);
    };
    if (writes_)
        publish(statePath(), parentPath(statePath()), write, context_);
}

void GuardKeeper::log(const std::string& message, std::string_view level) const {
    if (!writes_)
        return;
    const std::string line = printable(message) + '\n';
    if (options_.echo) {
        std::ignore = std::fputs(line.c_str(), stdout);
        std::ignore = std::fflush(stdout);
    }
    const std::string folder = joinPath(options_.root, "log");
    createFolders(folder, context_);
    appendToFile(joinPath(folder, "train.log"),
                 fmt::format("{} - Callback - [{}] - {}", localTime(nowNs(), "%Y/%m/%d %H:%M:%S"), level, line));
}

void GuardKeeper::saveModel(std::string_view stem) const {
    if (!writes_)
        return;
    const std::string path = pathOf(stem);
    publish(
        path, parentPath(path), [this](const std::string& staged) { writeDict(staged, fill_.model, context_); },
        context_);
    log("[INFO] Saving model to " + path);
}

void GuardKeeper::answerInterrupt() {
    if (!InterruptFlag::take())
        return;
    wasInterrupted_ = true;
    log("[Error] Caught keyboard interrupt on worker. Stopping supervisor...", "ERROR");
    saveModel("earlystop");
    if (options_.exitOnInterrupt)
        std::exit(0);
}

void GuardKeeper::spareEarlierRun(std::int64_t firstEpoch) {
    if (std::exchange(ownsFolder_, true) || !writes_)
        return;
    const bool carriesOn = !epochs_.empty() && firstEpoch > epochs_.back().position.epoch;
    if (!carriesOn)
        setGuardFilesAside(options_.root, context_);
}

void GuardKeeper::beginEpoch(std::int64_t epoch) {
    spareEarlierRun(epoch);
    answerInterrupt();
    for (std::vector<Event>* events : {&epochs_, &validations_})
        std::erase_if(*events, [epoch](const Event& event) { return event.position.epoch >= epoch; });
    if (epochs_.empty())
        learningRates_ = givenRates_;
    position_ = {epoch, epochs_.empty() ? 0 : epochs_.back().position.step};
    lossSum_ = 0;
    lossCount_ = 0;
    epochStart_ = validationStart_ = Clock::now();
}

void GuardKeeper::addLoss(double loss) {
    answerInterrupt();
    lossSum_ += loss;
    ++lossCount_;
    ++position_.step;
}

void GuardKeeper::stopForLoss(double loss, const std::vector<std::pair<std::string, double>>& gradientSums) {
    std::string message = fmt::format("the loss is {} in epoch {}, at step {}; the gradients' sums are", loss,
                                      position_.epoch, position_.step + 1);
    log("train Loss is not finite. Stopping.", "ERROR");
    for (const auto& [name, sum] : gradientSums) {
        log(fmt::format("gradient sum of {}: {}", name, sum));
        message += fmt::format("\n  {}: {}", name, sum);
    }
    throw Error(ErrorCode::Corrupt, message);
}

void GuardKeeper::beginValidation() {
    answerInterrupt();
    validationStart_ = Clock::now();
}

std::string GuardKeeper::monitorIn(const train::Metrics& metrics) const {
    if (monitor_.empty() && metrics.size() != 1)
        throw Error(ErrorCode::Usage, "there is not exactly one metric, so the guard's options must name a monitor");
    if (!monitor_.empty() && !metrics.contains(monitor_))
        throw Error(ErrorCode::Usage, "the monitor \"" + monitor_ + "\" is not among the metrics");
    return monitor_.empty() ? metrics.begin()->first : monitor_;
}

const GuardKeeper::Event* GuardKeeper::bestValidation() const {
    const Mode named = modeFromName(monitor_).value_or(Mode::Max);
    const Mode mode = options_.mode == "auto" ? named : options_.mode == "min" ? Mode::Min : Mode::Max;
    const Event* best = nullptr;
    for (const Event& event : validations_) {
        if (!std::isnan(event.value) && (best == nullptr || isBetter(event.value, best->value, mode)))
            best = &event;
    }
    return best;
}

bool GuardKeeper::endValidation(const train::Metrics& metrics,
                                const std::function<void(std::span<const double>)>& setRates) {
    monitor_ = monitorIn(metrics);
    answerInterrupt();
    validations_.push_back({position_, metrics.at(monitor_)});
    const Event* best = bestValidation();
    const bool goesOn = (best != nullptr ? &validations_.back() - best : std::ssize(validations_)) <= options_.patience;
    log(fmt::format("   | end of valid {:3d} | time: {:5.2f}s | ", position_.epoch, secondsSince(validationStart_)));
    if (goesOn && options_.decayLearningRate && !learningRates_.empty()) {
        std::vector<double> rates = learningRates_;
        for (double& rate : rates)
            rate = std::max(lowestRate, rate / static_cast<double>(position_.epoch + 1));
        setRates(rates);
        log(fmt::format("[INFO] The learning rate now is {:f}", rates.front()));
    }
    log(fmt::format("Evaluation on dev at Epoch {}/{}. Step:{}/{}: ", position_.epoch, options_.total.epoch,
                    position_.step, options_.total.step));
    // Readers take the first for the monitor.
    std::string scores = fmt::format("Metrics: {}={}", monitor_, metrics.at(monitor_));
    for (const auto& [name, value] : metrics)
        scores += name != monitor_ ? fmt::format(", {}={}", name, value) : "";
    log(scores);
    if (!goesOn)
        saveModel("earlystop");
    return goesOn;
}

void GuardKeeper::endEpoch(std::optional<std::int64_t> step) {
    position_.step = step.value_or(position_.step);
    const double loss = lossCount_ > 0 ? lossSum_ / static_cast<double>(lossCount_) : NAN;
    log(fmt::format("   | end of epoch {:3d} | time: {:5.2f}s | train loss: {:5.6f}", position_.epoch,
                    secondsSince(epochStart_), loss));
    if (std::ranges::any_of(epochs_, [loss](const Event& earlier) { return earlier.value < loss; }))
        saveModel("earlystop");
    saveModel(fmt::format("epoch_{}", position_.epoch));
    epochs_.push_back({position_, loss});
    saveState();
    answerInterrupt();
}

void GuardKeeper::endTraining() {
    answerInterrupt();
    if (const Event* best = bestValidation()) {
        log(fmt::format("In Epoch:{}/Step:{}, got best dev performance:", best->position.epoch, best->position.step));
        log(fmt::format("Metrics: {}={}", monitor_, best->value));
    }
}

} // namespace cairn
