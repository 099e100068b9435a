/// Two checkpoints or dump folders side by side, and the difference of one of their tensors.
#pragma once

#include "model/shell/outline_model.h"
#include "model/tensors/tensor_preview.h"

#include <set>

namespace cairn {

class ComparisonModel : public QObject {
    Q_OBJECT

public:
    explicit ComparisonModel(Engine& engine);

    void compare(const Subject& a, const Subject& b);
    /// With whatever lies at a path as B.
    void compare(const Subject& a, const std::string& path);
    void swap();
    void setIncludesOptimizer(bool includes);
    /// Whether these two are on show or on their way, in either order.
    bool isOf(const Subject& a, const Subject& b) const;
    /// Marks the result as outdated if either side has changed or gone.
    void notice(const RunChanges& changes);
    bool isOutdated() const { return isOutdated_; }
    void stop() { lane_.cancel(); }
    void clear();
    /// Shows B - A for the tensor of that name. Returns false where there is nothing to subtract.
    bool choose(const std::string& name);

    /// Null until one is done.
    const ComparisonReport* comparison() const { return comparison_.get(); }
    const std::array<Subject, 2>& subjects() const { return subjects_; }
    /// A, then B, each by as much of its path as tells them apart.
    const std::array<std::string, 2>& labels() const { return labels_; }
    /// The counts, the notes and the first problem, on one line. Empty until one is done.
    std::string summary() const;
    /// The name of the worst tensor that has more than one value to draw, or "".
    std::string worstDrawable() const;
    const JobLane& lane() const { return lane_; }

    OutlineModel tensors;
    OutlineModel settings; ///< The metrics and the hyperparameters that differ.
    TensorPreview difference;

Q_SIGNALS:
    void changed();

private:
    void start(const Subject& a, std::function<Subject(const JobLane::Job&)> findB);

    std::array<Subject, 2> subjects_;
    std::array<std::string, 2> labels_;
    std::shared_ptr<const ComparisonReport> comparison_;
    std::set<std::string> asked_;
    bool isOutdated_ = false;
    Compared compared_ = Compared::Model;
    JobLane lane_;
};

} // namespace cairn
