/// Reading the `train.log` of PaddleOCR.
#pragma once

#include "core/base/context.h"
#include "core/runs/logs/history.h"

namespace cairn {

struct OcrLog {
    /// Its steps go on across restarts. The training's values are named "train/…", and an evaluation's go bare.
    History history;
    /// Where each evaluation lies in the history, by its epoch and by its step as a checkpoint stores it, which starts
    /// from 0 again after a restart.
    std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> evaluations;
};

OcrLog parseOcrLog(std::string_view text, const Context& context);

} // namespace cairn
