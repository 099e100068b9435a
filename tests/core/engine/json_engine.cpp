#include "tests/core/engine/json_engine.h"

#include "core/base/failure_text.h"
#include "core/engine/json_rules.h"
#include "core/hosts/call_json.h"

namespace cairn::test {
namespace {

nlohmann::json throughText(nlohmann::json value) {
    return fromJsonText(toJsonText(std::move(value)));
}

} // namespace

void JsonEngine::answer(AnyCall call, const Context& context) try {
    const auto sendRow = [&](nlohmann::json row) { takeRow(call, throughText(std::move(row))); };
    takeResult(call, throughText(answerJson(far_, call.index(), throughText(requestJson(call)), sendRow, context)));
} catch (const Cancelled&) {
    throw;
} catch (const Error& error) {
    throw errorOfJson(throughText(errorJson(error)));
} catch (const std::exception& failure) {
    throw Error(ErrorCode::Io, describeFailure(failure).text);
}

} // namespace cairn::test
