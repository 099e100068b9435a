#include "core/runs/checkpoint.h"

#include "core/document/document.h"
#include "core/storage/path.h"

#include <algorithm>
#include <array>

namespace cairn {

std::string_view nameOf(Holding holding) {
    constexpr std::array names{"model", "optimizer", "data", "unsure"};
    return names.at(static_cast<std::size_t>(holding));
}

std::string_view nameOf(Status status) {
    constexpr std::array names{"ok", "damaged", "incomplete", "link", "unsupported", "unreadable"};
    return names.at(static_cast<std::size_t>(status));
}

std::string_view nameOf(MetricSource source) {
    constexpr std::array names{"checkpoint", "best_k", "log", "filename"};
    return names.at(static_cast<std::size_t>(source));
}

std::string_view nameOf(ProblemKind kind) {
    constexpr std::array names{"truncated",   "checksum",   "corrupt",     "missing",    "empty",      "dangling_link",
                               "placeholder", "unreadable", "unsupported", "ungathered", "non_finite", "unsafe"};
    return names.at(static_cast<std::size_t>(kind));
}

bool mayHoldMore(FileRole role, FileRole than) {
    constexpr std::array fullestFirst{FileRole::Whole, FileRole::Weights, FileRole::Optimizer, FileRole::State,
                                      FileRole::Companion};
    return std::ranges::find(fullestFirst, role) < std::ranges::find(fullestFirst, than);
}

bool isCount(double number) {
    constexpr double firstInexactInteger = 0x1p53;
    return number >= 0 && number < firstInexactInteger;
}

Basis Metric::basis() const {
    if (isGuessed)
        return Basis::Guessed;
    return source == MetricSource::Checkpoint || source == MetricSource::BestK ? Basis::Stored : Basis::Labelled;
}

Problem Problem::from(const Error& error) {
    switch (error.code()) {
    case ErrorCode::Truncated:
        return {ProblemKind::Truncated, error.cause()};
    case ErrorCode::Corrupt:
        return {ProblemKind::Corrupt, error.cause()};
    case ErrorCode::Placeholder:
        return {ProblemKind::Placeholder, error.cause()};
    case ErrorCode::DanglingLink:
        return {ProblemKind::DanglingLink, error.cause()};
    case ErrorCode::NotFound:
        return {ProblemKind::Missing, error.cause()};
    case ErrorCode::UnknownFormat:
    case ErrorCode::Unsupported:
    case ErrorCode::Limit:
        return {ProblemKind::Unsupported, error.cause()};
    default:
        return {ProblemKind::Unreadable, error.cause()};
    }
}

std::optional<Problem> Problem::in(const Document& document) {
    if (!document.fault)
        return std::nullopt;
    constexpr std::array kinds{ProblemKind::Truncated, ProblemKind::Corrupt, ProblemKind::Missing,
                               ProblemKind::Checksum};
    return Problem{kinds.at(static_cast<std::size_t>(document.fault->kind)), document.fault->message};
}

Status Problem::status() const {
    if (mayBeGrowing)
        return Status::Incomplete;
    switch (kind) {
    case ProblemKind::Missing:
    case ProblemKind::Empty:
    case ProblemKind::Ungathered:
        return Status::Incomplete;
    case ProblemKind::Unsupported:
        return Status::Unsupported;
    case ProblemKind::Unreadable:
        return Status::Unreadable;
    default:
        return Status::Damaged;
    }
}

Status Checkpoint::status() const {
    if (!linkTarget.empty())
        return Status::Link;
    return problem ? problem->status() : Status::Ok;
}

std::string Checkpoint::explanation() const {
    if (problem)
        return problem->message;
    return linkTarget.empty() ? "" : "a link to " + std::string(relativePath(linkTarget, parentPath(path)));
}

std::optional<double> Checkpoint::score(const std::string& metric) const {
    const auto found = metrics.find(metric);
    return found == metrics.end() ? std::nullopt : std::optional(found->second.value);
}

std::optional<double> Checkpoint::number(const std::string& key) const {
    const auto found = numbers.find(key);
    return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

std::string Checkpoint::fileNamed(std::string_view fileName) const {
    const std::string wanted = joinPath(path, fileName);
    return std::ranges::find(files, wanted, &CheckpointFile::path) != files.end() ? wanted : "";
}

void Checkpoint::offerMetric(const std::string& metric, double value, MetricSource source) {
    const auto [found, isNew] = metrics.try_emplace(metric, Metric{value, source});
    if (!isNew && source < found->second.source)
        found->second = {value, source};
}

void Checkpoint::offerLogged(const std::string& metric, double value, const LoggedAt& at) {
    const Metric logged{.value = value, .source = MetricSource::Log, .loggedAt = at};
    const auto [found, isNew] = metrics.try_emplace(metric, logged);
    if (!isNew && logged.source < found->second.source)
        found->second = logged;
}

} // namespace cairn
