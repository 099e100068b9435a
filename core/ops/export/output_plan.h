/// The plan that an export, a resave or an average makes, and carrying it out safely.
#pragma once

#include "core/analysis/low_rank.h"
#include "core/base/context.h"
#include "core/base/remedy.h"
#include "core/document/blueprint.h"
#include "core/ops/journal/transaction.h"

#include <array>
#include <atomic>
#include <deque>

namespace cairn {

enum class Effect : std::uint8_t { Rename, Cast, LeftOut, Lost, Change, Merge, Take };
/// Without `Take`, which a plan has at most once, as its first line.
inline constexpr std::array effectsByConcern{Effect::Lost,   Effect::LeftOut, Effect::Merge,
                                             Effect::Rename, Effect::Cast,    Effect::Change};
std::string_view nameOf(Effect effect);

struct PlanLine {
    Effect effect;
    std::string name;
    std::string detail;
};

struct OutputFile {
    std::string path;
    std::uint64_t bytes = 0;
    std::function<void(const std::string& path, const Context&)> write;
    bool isDocument = false; ///< Must then open whole before it gets its name.
};

/// What an export, resave or average will write. Making one reads no more than it must, and writes nothing.
struct OutputPlan {
    std::vector<OutputFile> files;
    std::vector<PlanLine> lines;
    std::vector<Note> notes;
    std::size_t tensorCount = 0;
    std::string folder; ///< Set where the files make up one.

    /// Set where the files replace their originals through the journal. It holds the removals that go with them.
    std::optional<Transaction> inPlace;
    /// Of the files that are read. They must stay as they are, and only `inPlace` may replace one.
    std::vector<Stamp> inputs;
    /// Runs before anything is written.
    std::vector<std::function<void(const Context&)>> preparations;
    /// Tries the first file before it gets its name, and returns what to tell the user.
    std::function<std::vector<std::string>(const std::string& path)> trial;

    /// Whether a cast overflows is known only once the file has been written.
    struct Overflow {
        std::string warning;
        std::atomic<bool> hasHappened = false;
    };
    struct OwnedData {
        Arena arena;
        std::vector<DocumentPtr> documents;
        std::deque<Overflow> overflows;
        std::deque<LowRankSums> sums; ///< One for each adapter.
    };
    /// What the files' blueprints point into.
    std::shared_ptr<OwnedData> kept = std::make_shared<OwnedData>();

    Arena& arena() const { return kept->arena; }
    void addFile(std::string path, Blueprint blueprint, bool isDocument = true);
    void addText(std::string path, std::string_view text);
    void addCopy(std::string path, const std::string& source, const Context& context);
    /// Adds a line for each file of an older model that writing would remove. For when all files have been added.
    void noteOtherShards(const Context& context);
    void note(std::string text, Remedy remedy = Remedy::None) { notes.push_back({std::move(text), {remedy}}); }
    /// Says which weights are taken, and why, in the place of whatever said so before.
    void take(std::string name, std::string reason);
    /// Keeps the document alive, and notes its file as an input.
    void addInput(const DocumentPtr& document, const Context& context);
    /// The tensor as `packed` gives it. A cast gets its line, and a warning if it overflows.
    const Tensor* convert(const std::string& name, const Tensor& tensor, DType dtype);
    /// The same without a line, for a result that was only worked out in a wider dtype.
    const Tensor* round(const std::string& name, const Tensor& tensor, DType dtype) const;

    std::uint64_t bytes() const;
    /// "12 tensors, 48.2 kB"
    std::string summary() const;
};

struct OutputReport {
    std::vector<std::string> trial; ///< What it showed.
    std::vector<std::string> warnings;
    std::optional<ChangeId> change; ///< By which files that were replaced in place come back.

    std::vector<std::string> all() const;
};

/// Throws where an output exists, be it in other shards, unless `force`, and where it is one of the inputs.
void requireWritable(const OutputPlan& plan, bool force, const Context& context);
/// Writes every file under a temporary name, syncs it, reads it back, and only then renames. After a failure or a stop
/// nothing is left.
OutputReport writeOutput(const OutputPlan& plan, bool force, const Context& context);

} // namespace cairn
