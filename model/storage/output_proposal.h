/// The plans of exports, resaves and averages, as the window shows them.
#pragma once

#include "model/storage/proposal.h"

namespace cairn {

enum class OutputKind : std::uint8_t { Export, Resave, Average };

/// What a dialog asks to have written.
struct OutputOrder {
    OutputKind kind = OutputKind::Export;
    std::vector<Subject> selection;
    /// With several checkpoints to export or resave, a folder in which each gets its own name.
    std::string output;
    bool overwrites = false;
    bool isInPlace = false;
    /// The `output` of these two is filled in for each checkpoint.
    ExportOptions exporting;
    ResaveOptions resaving;
};

Proposal proposeOutput(const OutputOrder& order, const JobLane::Job& job);
/// A name beside the run, in the order's format.
std::string suggestOutput(const OutputOrder& order);
/// The order's output under the suffix of its format. A name that has no format's suffix was typed, and stays.
std::string withSuffixOfFormat(const OutputOrder& order);

} // namespace cairn
