/// Any call as JSON and back. Only this file's source has to know every struct, which is slow to compile.
#pragma once

#include "core/engine/engine.h"

#include <nlohmann/json_fwd.hpp>

namespace cairn {

nlohmann::json requestJson(AnyCall call);
/// These two throw `Corrupt` for JSON that is not what the call expects.
void takeRow(AnyCall call, const nlohmann::json& row);
void takeResult(AnyCall call, const nlohmann::json& result);

using SendRow = std::function<void(nlohmann::json row)>;
/// The far end. `kind` is the call's index among `AnyCall`'s.
nlohmann::json answerJson(Engine& engine, std::size_t kind, const nlohmann::json& request, const SendRow& sendRow,
                          const Context& context);

nlohmann::json errorJson(const Error& error);
Error errorOfJson(const nlohmann::json& error);

} // namespace cairn
