/// What a user can do about a refusal. The core only says which remedy applies, and each front end words it.
#pragma once

#include <cstdint>
#include <string>

namespace cairn {

/// A comment says what `Advice::detail` holds, where it holds something.
enum class Remedy : std::uint8_t {
    None,

    // Choosing among checkpoints.
    Pattern,      ///< A pattern that would fit, where one is known.
    Metric,       ///< The metric that would rank them in spite of the doubt.
    ChooseMetric, ///< The metrics to choose from, where they have not been listed.
    Mode,
    Log, ///< One of the logs that fit, where several do.
    LogOffset,
    NameOne,
    NameOneRun,
    TakeLatest,
    Check,

    // Changing files.
    ChooseRule,
    Permanent,
    PermanentOrCopy,
    Undo, ///< The folder, where it is not the one that the error names.
    Purge,
    Unpin,
    NameCheckpoints,
    Overwrite,
    ResaveInPlace,
    ResaveAsCopy,
    ChooseFolder,

    // Working on another machine.
    Reconnect,
    UndoAfterReconnecting,

    // Exporting and resaving.
    ChooseFormat,
    ChooseSection, ///< The sections to choose from.
    ChooseTensor,  ///< One of the tensors.
    TakeWeightsAlone,
    AverageBest,
    Export,
    Salvage,
    ResaveSalvaging,
    SkipUnreadable,
    Cast,
    Shard,
    Rename,
    SparsifyPerLayer,
    TakeAverage, ///< The section that has it.
    GiveBase,
    GiveConfiguration,
    GiveTokenizer,
    Merge,
    ChooseOtherFormat,
    GiveGraph,
    GiveReference,
    AllowUnused,
};

struct Advice {
    Remedy remedy = Remedy::None;
    std::string detail;

    bool operator==(const Advice&) const = default;
};

/// A remark for the user, which may come with something to do about it.
struct Note {
    std::string text;
    Advice advice;

    /// One sentence of the text and a front end's words for the advice.
    std::string joinedWith(const std::string& wordedAdvice) const;
    bool operator==(const Note&) const = default;
};

} // namespace cairn
