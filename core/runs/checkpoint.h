/// One row of a run: a file, a few files or a folder, and what is known of it.
#pragma once

#include "core/runs/basis.h"
#include "core/storage/file_system.h"

#include "core/runs/logs/run_log.h"
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cairn {

enum class Status : std::uint8_t { Ok, Damaged, Incomplete, Link, Unsupported, Unreadable };
/// Most trusted first.
enum class MetricSource : std::uint8_t { Checkpoint, BestK, Log, Filename };
// clang-format off
enum class ProblemKind : std::uint8_t {
    Truncated, Checksum, Corrupt, Missing, Empty, DanglingLink, Placeholder, Unreadable, Unsupported, Ungathered,
    NonFinite, Unsafe,
};
// clang-format on

enum class Section : std::uint8_t { Weights, Optimizer, Ema, Other };
constexpr std::size_t sectionCount = 4;
using SectionBytes = std::array<std::uint64_t, sectionCount>;

/// Only a model is a checkpoint. The rest is listed and opens by name, but is never chosen or removed on its own.
enum class Holding : std::uint8_t {
    Model,
    Optimizer,
    Data,
    Unsure, ///< Named tensors that may or may not be weights.
};

std::string_view nameOf(Holding holding);
std::string_view nameOf(Status status);
std::string_view nameOf(MetricSource source);
std::string_view nameOf(ProblemKind kind);

class Error;
struct Document;

struct Problem {
    ProblemKind kind;
    std::string message;
    bool mayBeGrowing = false; ///< The file ends early, but its writer may still be at work.

    static Problem from(const Error& error);
    /// Nothing for a whole document.
    static std::optional<Problem> in(const Document& document);
    Status status() const;
};

/// What the last check of a checkpoint's present bytes found.
struct Checked {
    std::optional<Problem> fault;     ///< The first, where it is not sound.
    std::vector<std::string> tensors; ///< The first few that are at fault.
    std::size_t tensorCount = 0;      ///< How many are.
};

struct Metric {
    double value;
    MetricSource source;
    bool isGuessed = false;           ///< A running best, which an epoch that was not saved may have set.
    std::optional<LoggedAt> loggedAt; ///< Where it comes from a log.

    Basis basis() const;
};

enum class FileRole : std::uint8_t {
    Whole, ///< May hold anything.
    Weights,
    Optimizer,
    State,     ///< Schedulers, random states, training arguments.
    Companion, ///< Counted in the size, but not a document: configuration, shard indexes, chunk files.
};

struct CheckpointFile {
    std::string path;
    FileRole role = FileRole::Whole;
    std::uint64_t bytes = 0;
    FileId id;
};

/// Whether a file of the first role may hold more of a checkpoint than one of the second.
bool mayHoldMore(FileRole role, FileRole than);
/// Whether a stored number can be an epoch or a step.
bool isCount(double number);

/// What a checkpoint's framework promises, for the rules that go by a checkpoint alone.
struct SaveTraits {
    bool namesKeepSigns = false;   ///< A negative score in its name is negative, and not a loss that was negated.
    bool linksMayLag = false;      ///< Its counters are exact, and a link to it that is called "last" need not be.
    bool knowsItsTraining = false; ///< It was not saved together with one of another `training` or `generation`.
};

/// How firmly a name promises a checkpoint, which decides whether a file that turns out not to be one gets a row.
enum class Expectation : std::uint8_t { None, Possible, Likely, Certain };

struct Checkpoint {
    std::string path; ///< Of the file with the weights, or of the folder that holds `files`.
    std::string name; ///< As its writer spelled it, which can include slashes.
    std::vector<CheckpointFile> files;
    bool isFolder = false;
    Expectation expectation = Expectation::Certain;
    std::string_view family; ///< The framework that its files or contents point to, if any.
    std::string linkTarget;  ///< The path of the row that this one is an alias of.

    std::string_view format;
    std::optional<Problem> problem;
    std::optional<double> epoch; ///< As the run's own logs count it.
    std::optional<std::int64_t> step;
    std::optional<std::int64_t> parameters;
    std::uint64_t bytes = 0;
    std::uint64_t sharedBytes = 0; ///< Those of `bytes` that are hard links to an earlier checkpoint's files.
    SectionBytes sectionBytes{};
    std::int64_t modifiedNs = 0;
    bool resumable = false;
    std::map<std::string, Metric> metrics;
    std::vector<std::string> notes;
    std::optional<Checked> checked;
    std::optional<std::string> pin; ///< Its note, which may be empty. A pin on its run counts too.

    Holding holds = Holding::Model;
    Basis holdingBasis = Basis::Labelled; ///< Until its contents tell, only its name says that it is a model.
    std::uint64_t structure = 0;          ///< A hash of its weights' names and shapes.
    std::uint64_t fingerprint = 0;        ///< A hash of their recorded checksums, or 0 where the format has none.
    std::uint64_t settings = 0;           ///< A hash of the plain values among its hyperparameters.

    Basis basis = Basis::Guessed;            ///< Of its place in the order.
    std::int64_t generation = 0;             ///< Rises with each rerun into the same folder, where names tell.
    std::optional<std::int64_t> nameCounter; ///< The counter that its name labels, in whatever unit.
    std::optional<double> firstNumber;       ///< In its name. Files that were saved together share it.
    std::string training;                    ///< Set by a framework that can tell the trainings in one folder apart.
    bool isVouchedFor = false;               ///< Its framework knows it to be of that training, whatever its name.
    std::string nameShape;                   ///< Its name with a "#" for each number.
    std::size_t series = 0;                  ///< Equal for the saves of one model.
    bool isVisitor = false; ///< A model from elsewhere, such as a teacher, that lies among a run's own saves.
    /// Set where it would share a series with others, but for a number in its name that nothing explains.
    std::optional<Doubt> seriesDoubt;

    std::optional<std::int64_t> logPosition; ///< Where it lies on its run's history.
    std::map<std::string, double> numbers;   ///< Its top-level scalars, for frameworks to interpret.
    SaveTraits traits;
    std::shared_ptr<const void> frameworkState; ///< Only the hooks of its `family` know what this is.

    Status status() const;
    /// Whether it holds a model whose structure is whole, and is no link.
    bool isWholeModel() const { return holds == Holding::Model && status() == Status::Ok; }
    /// Whether a check has found these bytes damaged, or holding NaN.
    bool failedCheck() const { return checked && checked->fault; }
    bool hasCounter() const { return epoch || step || nameCounter; }
    /// Why its status is not `Ok`, or "".
    std::string explanation() const;
    std::optional<double> score(const std::string& metric) const;
    /// The top-level scalar of that name.
    std::optional<double> number(const std::string& key) const;
    /// The path of the file of that name at the top of a folder checkpoint, or "".
    std::string fileNamed(std::string_view fileName) const;
    /// Keeps the value from the more trusted source.
    void offerMetric(const std::string& metric, double value, MetricSource source);
    /// The same for a value from a log.
    void offerLogged(const std::string& metric, double value, const LoggedAt& at);
};

} // namespace cairn
