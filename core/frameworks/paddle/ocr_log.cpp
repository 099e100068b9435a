#include "core/frameworks/paddle/ocr_log.h"

#include "core/base/text.h"
#include "core/frameworks/shared/labelled_values.h"
#include "core/runs/logs/logged_points.h"
#include "core/storage/text_file.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

/// Sums of a few such numbers cannot overflow.
constexpr std::int64_t largestCount = std::int64_t{1} << 40;

std::optional<std::int64_t> countAfter(std::string_view line, std::string_view label) {
    const std::size_t at = line.find(label);
    if (at == std::string_view::npos)
        return std::nullopt;
    line.remove_prefix(at + label.size());
    const auto count = parseInteger(line.substr(0, line.find_first_not_of("0123456789")));
    return count < largestCount ? count : std::nullopt;
}

class Parser {
public:
    void add(std::string_view line) {
        if (const auto interval = countAfter(line, "an evaluation is run every "))
            startLaunch(countAfter(line, "after the ").value_or(0), *interval);
        else if (const auto epoch = countAfter(line, "epoch: ["))
            addTraining(line, *epoch);
        else if (contains(line, "cur metric, ") && interval_ > 0)
            addEvaluation(line);
    }

    OcrLog finish() {
        log_.history.curves = points_.curves();
        log_.history.tidy();
        return std::move(log_);
    }

private:
    void startLaunch(std::int64_t firstStep, std::int64_t interval) {
        evaluated_ = firstStep;
        interval_ = interval;
        isNewLaunch_ = true;
    }

    void addTraining(std::string_view line, std::int64_t epoch) {
        // Releases before 2.5 call the step "iter".
        const auto step = countAfter(line, contains(line, "global_step: ") ? "global_step: " : "iter: ");
        if (!step)
            return;
        if (std::exchange(isNewLaunch_, false) && *step <= step_) {
            const auto before = endsOfEpochs_.find(epoch - 1);
            offset_ = before != endsOfEpochs_.end() ? std::min(before->second, largestCount) : 0;
        }
        epoch_ = epoch;
        step_ = *step;
        endsOfEpochs_[epoch] = offset_ + step_;
        for (const auto& [name, value] : labelledValues(line)) {
            if (!isOneOf(name, {"global_step", "iter", "avg_samples", "samples", "ips"}))
                points_.add("train/" + name, {offset_ + step_, value, static_cast<double>(epoch)});
        }
    }

    /// The line has no step. It is the first one that is due, from the step that was printed last.
    void addEvaluation(std::string_view line) {
        const std::int64_t intervals = std::max<std::int64_t>(1, (step_ - evaluated_ + interval_ - 1) / interval_);
        evaluated_ = std::min(evaluated_ + intervals * interval_, largestCount);
        log_.evaluations[{epoch_, evaluated_}] = offset_ + evaluated_;
        for (const auto& [name, value] : labelledValues(line)) {
            if (name != "fps")
                points_.add(name, {offset_ + evaluated_, value, static_cast<double>(epoch_)});
        }
    }

    OcrLog log_;
    LoggedPoints points_;
    std::map<std::int64_t, std::int64_t> endsOfEpochs_;
    std::int64_t epoch_ = 0;
    std::int64_t step_ = 0;
    std::int64_t offset_ = 0; ///< The steps of the earlier launches that this one builds on.
    std::int64_t evaluated_ = 0;
    std::int64_t interval_ = 0;
    bool isNewLaunch_ = false;
};

} // namespace

OcrLog parseOcrLog(std::string_view text, const Context& context) {
    Parser parser;
    // A last line without its end may stop in the middle of a number.
    text = text.substr(0, text.rfind('\n') + 1);
    while (!text.empty()) {
        context.throwIfStopped();
        parser.add(takeLine(text));
    }
    return parser.finish();
}

} // namespace cairn
