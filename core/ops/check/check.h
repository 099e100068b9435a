/// Reading checkpoints in full, to find damage, NaN and unsafe pickles.
#pragma once

#include "core/base/context.h"
#include "core/runs/marks/verdict_memory.h"
#include "core/runs/run.h"

#include <set>
#include <span>

namespace cairn {

struct Finding {
    std::string path;   ///< Of the file at fault.
    std::string tensor; ///< Empty where it concerns the whole file.
    ProblemKind kind;
    std::string message;

    /// The message, after the file and tensor that it concerns within a checkpoint.
    std::string describeWithin(const std::string& checkpointPath) const;
};

/// What reading every byte of one checkpoint or dump showed.
struct Verdict {
    std::string path;
    std::vector<Finding> findings;
    /// What `torch.load(weights_only=True)` would refuse. Common in sound files, so these are not findings.
    std::vector<std::string> refusedClasses;
    std::string refusedForm; ///< Its container or pickle protocol.
    bool hasChecksums = false;
    /// Why it could not be judged: its format is not read, or it went or changed meanwhile. It then has findings, so
    /// it is not sound, but they are no evidence of damage.
    std::string whyUnchecked;
    std::vector<std::string> remarks; ///< What in it was passed over.
    std::vector<FileDigest> digests;  ///< Of its files that have no checksums.

    bool hasOnlyChanged =
        false; ///< Its only fault is that it differs from an earlier check, which may be the wrong one.

    bool isSound() const { return findings.empty(); }
    bool isFaulty() const { return !isSound() && whyUnchecked.empty(); }
    /// Why a safe load would fail, or "".
    std::string describeRefusal() const;
};

/// Where NaN or Inf first appears in a run.
struct Divergence {
    std::string path;
    std::vector<std::string> tensors;
    std::string message;
};

/// How a remark speaks of the classes that a safe load would refuse.
enum class Naming : std::uint8_t { Classes, Count };

struct RunCheck {
    RunPtr run;
    std::vector<Verdict> verdicts; ///< Of the checkpoints, then the dumps. Links have none, unless they dangle.
    std::optional<Divergence> divergence;
    std::string resumeFrom;           ///< The newest sound checkpoint that can resume training, or "".
    std::optional<Doubt> resumeDoubt; ///< Set where several can, and the newest would be a guess.
    std::string whyForgotten;         ///< Why the verdicts could not be remembered, or "".

    bool isSound() const;
    bool isFaulty() const;
    /// "3 of 4 are sound. Resume from …", with the path relative to `folder` if one is given.
    Note summary(const std::string& folder = {}) const;
    /// What is worth knowing but is no fault: what was not checked, absent checksums, and what a safe load would
    /// refuse.
    std::vector<std::string> remarks(Naming naming = Naming::Classes) const;
};

/// Attention masks and quantization observers hold infinities by design.
bool mayBeInfinite(std::string_view tensorName);
/// A file without checksums is held against the digest that an earlier check of it left. Nothing is remembered.
Verdict checkCheckpoint(const Checkpoint& checkpoint, const Context& context);
/// Also remembers the verdicts. Progress is in bytes. With `only`, it passes over all other paths.
std::vector<RunCheck> checkRuns(std::span<const RunPtr> runs, const Context& context,
                                const std::set<std::string>* only = nullptr);
/// Whether a row gets a verdict of its own. A link does only where it dangles.
bool isCheckedItself(const Checkpoint& checkpoint);
/// Works out from the verdicts where NaN first appears, and what to resume from.
void conclude(RunCheck& check);

} // namespace cairn
