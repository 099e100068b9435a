/// Comparing two checkpoints, or two dump folders, tensor by tensor.
#pragma once

#include "core/analysis/difference.h"
#include "core/base/context.h"
#include "core/runs/contents/details.h"
#include "core/runs/ranking/ranking.h"

namespace cairn {

/// One side of a comparison: a checkpoint, or else the dumps of a run.
struct Subject {
    RunPtr run;
    const Checkpoint* checkpoint = nullptr;
    std::vector<std::string> remarks; ///< How it was chosen.

    const std::string& path() const { return checkpoint != nullptr ? checkpoint->path : run->path; }
};

/// A file, a checkpoint folder or a dump folder. A run stands for its best checkpoint.
Subject findSubject(const std::string& path, const Context& context, const RankOptions& options = {});

/// The whole checkpoint that comes before it in its run, if any. The subject must be a checkpoint.
std::optional<Subject> predecessorOf(const Subject& subject);

enum class Agreement : std::uint8_t { Changed, Shape, OnlyA, OnlyB, Same };
std::string_view nameOf(Agreement agreement);

struct TensorComparison {
    std::string name;
    TensorHandle a;
    TensorHandle b;
    Agreement agreement = Agreement::Changed;
    DifferenceResult result;
    bool isModel = true;    ///< Not the state of an optimizer or a trainer.
    std::string keptRemark; ///< Set when it lets go of its tensors.

    /// What the figures do not say: the shapes or dtypes where they differ, or why it could not be read.
    std::string remark() const;
};

struct SettingChange {
    std::string name;
    std::optional<Property> a;
    std::optional<Property> b;
};

struct Comparison {
    /// In the order of `Agreement`, and the changed ones NaN first, then the model's, by falling relative error.
    std::vector<TensorComparison> tensors;
    std::vector<SettingChange> hyperparameters;
    std::vector<std::string> notes;
    std::vector<LocatedProblem> problems;

    std::size_t count(Agreement agreement) const;
    /// Whether every file and tensor could be read.
    bool isComplete() const;
    /// "3 tensors changed, 1 only in B, 20 the same"
    std::string summary() const;
};

enum class Compared : std::uint8_t {
    Everything,
    Model,   ///< All but the state of an optimizer or a trainer.
    Weights, ///< What an export would have, under those names, with adapters merged.
};

struct CompareOptions {
    ErrorBounds tolerance;
    Compared compared = Compared::Everything;
    std::string match; ///< A glob on the names, or empty for all.
    std::string base;  ///< For adapters, in place of the one that they name.
};

/// Tensors pair by name, and dumps by their folder and their name without its shape. Throws where nothing of one side
/// can be read. Of thousands of dumps, only the rows that changed keep their tensors, and only with `keepsChanged`.
Comparison compare(const Subject& a, const Subject& b, const CompareOptions& options, const Context& context,
                   bool keepsChanged = true);

} // namespace cairn
