#include "model/compare/comparison_model.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"

#include <cmath>

namespace cairn {
namespace {

/// The other metrics come after the hyperparameters.
constexpr std::ptrdiff_t leadingMetrics = 2;

/// How many characters all the names start with, up to a dot.
std::size_t sharedStart(const std::vector<ComparedTensor>& tensors) {
    std::string_view shared = tensors.empty() ? std::string_view() : tensors.front().name;
    for (const ComparedTensor& row : tensors)
        shared = {shared.begin(), std::ranges::mismatch(shared, row.name).in1};
    return shared.rfind('.') + 1;
}

Outline tensorOutline(const ComparisonReport& comparison) {
    constexpr std::array statuses{"changed", "other shape", "only in A", "only in B", "same"};
    double worst = 0;
    for (const ComparedTensor& row : comparison.tensors) {
        if (row.result.difference && std::isfinite(row.result.difference->relativeL2))
            worst = std::max(worst, row.result.difference->relativeL2);
    }
    const std::size_t shared = sharedStart(comparison.tensors);
    Outline outline;
    for (const ComparedTensor& row : comparison.tensors) {
        const auto& found = row.result.difference;
        const bool isBad = !row.result.problem.empty() || (found && !std::isfinite(found->maxAbs));
        const Tone usual = row.agreement == Agreement::Same ? Tone::Faint : Tone::Normal;
        OutlineRow& line = outline.emplace_back(textRow({std::string_view(row.name).substr(shared)}, usual, row.name));
        line.with(FullTextRole, toQt(row.name));
        if (isBad)
            line.with(BadgesRole, QStringList{row.result.problem.empty() ? "NaN" : "unreadable"});
        else if (row.agreement != Agreement::Changed && row.remark.empty())
            line.with(BadgesRole, QStringList{statuses.at(static_cast<std::size_t>(row.agreement))});
        line.add(found ? std::optional(found->relativeL2) : std::nullopt, 3);
        if (found && worst > 0 && found->relativeL2 <= worst)
            line.with(ShareRole, found->relativeL2 / worst);
        line.add(found ? std::optional(found->maxAbs) : std::nullopt, 3);
        line.add(found ? found->cosine : std::nullopt, 4).add(row.remark);
    }
    return outline;
}

std::string textOf(const std::optional<Property>& property) {
    const auto* real = property ? std::get_if<double>(&property->value) : nullptr;
    return real != nullptr ? formatNumber(*real, 4) : property ? property->text() : "";
}

Outline metricOutline(const Subject& a, const Subject& b) {
    Outline outline;
    if (a.checkpoint == nullptr || b.checkpoint == nullptr)
        return outline;
    for (const auto& [name, metric] : a.checkpoint->metrics) {
        const std::optional<double> other = b.checkpoint->score(name);
        if (!other || sameScore(metric.value, *other))
            continue;
        const std::optional<Mode> mode = directionOf(*a.run, name);
        OutlineRow row = textRow({name}, Tone::Normal, name);
        for (const auto& [own, rival] : {std::pair(metric.value, *other), std::pair(*other, metric.value)})
            row.add(formatBrief(own) == formatBrief(rival) ? formatNumber(own, 6) : formatBrief(own))
                .with(ToneRole, toVariant(mode && isBetter(own, rival, *mode) ? Tone::Heading : Tone::Normal));
        outline.push_back(std::move(row));
    }
    std::ranges::stable_sort(
        outline, {}, [&](const OutlineRow& row) { return std::pair(row.key != a.run->monitor, !isHeldOut(row.key)); });
    return outline;
}

Outline settingOutline(const Subject& first, const Subject& second, const ComparisonReport& comparison) {
    Outline outline;
    Outline metrics = metricOutline(first, second);
    const auto minor = metrics.begin() + std::min<std::ptrdiff_t>(std::ssize(metrics), leadingMetrics);
    std::move(metrics.begin(), minor, std::back_inserter(outline));
    for (const auto& [name, a, b] : comparison.hyperparameters)
        outline.push_back(textRow({name, textOf(a), textOf(b)}));
    std::move(minor, metrics.end(), std::back_inserter(outline));
    return outline;
}

/// The path without the folders that the other has too, unless nothing would be left.
std::string labelOf(std::string_view path, std::string_view other) {
    const std::vector<std::string_view> shared = split(other, '/');
    std::string label;
    for (const std::string_view part : split(path, '/')) {
        if (std::ranges::find(shared, part) == shared.end() || part == fileName(path))
            label = label.empty() ? std::string(part) : joinPath(label, part);
    }
    return label;
}

} // namespace

ComparisonModel::ComparisonModel(Engine& engine)
    : tensors({tr("Tensor"), tr("Relative L2"), tr("Max error"), tr("Cosine"), tr("Note")}),
      settings({tr("What differs"), tr("A"), tr("B")}), difference(engine), lane_(engine) {}

void ComparisonModel::compare(const Subject& a, const Subject& b) {
    start(a, [b](const JobLane::Job&) { return b; });
    asked_ = {a.path(), b.path()};
}

void ComparisonModel::compare(const Subject& a, const std::string& path) {
    start(a, [path](const JobLane::Job& job) { return job.ask(request::FindSubject{path}); });
}

void ComparisonModel::swap() {
    if (comparison_)
        compare(Subject(subjects_[1]), Subject(subjects_[0]));
}

void ComparisonModel::setIncludesOptimizer(bool includes) {
    compared_ = includes ? Compared::Everything : Compared::Model;
    if (comparison_)
        compare(Subject(subjects_[0]), Subject(subjects_[1]));
}

bool ComparisonModel::isOf(const Subject& a, const Subject& b) const {
    return !isOutdated_ && (comparison_ || lane_.isBusy()) && asked_ == std::set{a.path(), b.path()};
}

void ComparisonModel::notice(const RunChanges& changes) {
    const auto isOutdated = [&](const Subject& subject) {
        const auto run = std::ranges::find(changes.changed, subject.run->path, &Run::path);
        if (run == changes.changed.end())
            return std::ranges::find(changes.gone, subject.run->path) != changes.gone.end();
        return subject.checkpoint == nullptr || std::ranges::none_of((*run)->checkpoints, [&](const Checkpoint& now) {
                   return now.path == subject.path() && now.modifiedNs == subject.checkpoint->modifiedNs;
               });
    };
    if (comparison_ && !isOutdated_ && std::ranges::any_of(subjects_, isOutdated)) {
        isOutdated_ = true;
        Q_EMIT changed();
    }
}

void ComparisonModel::start(const Subject& a, std::function<Subject(const JobLane::Job&)> findB) {
    clear();
    lane_.start([this, a, compared = compared_, find = std::move(findB)](const JobLane::Job& job) {
        const Subject b = find(job);
        const auto result = std::make_shared<const ComparisonReport>(
            job.ask(request::Compare{.a = a, .b = b, .options = {.compared = compared}, .namesDifferences = true}));
        job.deliver([this, a, b, result, rows = std::make_shared<Outline>(tensorOutline(*result))] {
            subjects_ = {a, b};
            labels_ = {labelOf(a.path(), b.path()), labelOf(b.path(), a.path())};
            comparison_ = result;
            tensors.setOutline(std::move(*rows));
            settings.setOutline(settingOutline(a, b, *result));
            Q_EMIT changed();
        });
    });
}

void ComparisonModel::clear() {
    lane_.cancel();
    comparison_.reset();
    isOutdated_ = false;
    tensors.setOutline({});
    settings.setOutline({});
    asked_.clear();
    difference.show({});
    Q_EMIT changed();
}

std::string ComparisonModel::summary() const {
    if (!comparison_)
        return {};
    std::string text = comparison_->summary;
    for (const std::string& note : comparison_->notes)
        text += "; " + note;
    if (const auto& problems = comparison_->problems; !problems.empty())
        text += "; " + problems.front().path + ": " + problems.front().problem.message;
    return text;
}

std::string ComparisonModel::worstDrawable() const {
    if (!comparison_)
        return {};
    const auto worst = std::ranges::find_if(comparison_->tensors, [](const ComparedTensor& row) {
        return row.difference && row.difference->info.elements > 1;
    });
    return worst != comparison_->tensors.end() ? worst->name : "";
}

bool ComparisonModel::choose(const std::string& name) {
    std::optional<ShownTensor> shown;
    if (comparison_) {
        const auto row = std::ranges::find(comparison_->tensors, name, &ComparedTensor::name);
        if (row != comparison_->tensors.end())
            shown = row->difference;
    }
    difference.show(shown);
    difference.fitColors();
    return shown.has_value();
}

} // namespace cairn
